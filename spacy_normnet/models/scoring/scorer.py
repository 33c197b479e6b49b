"""The scorers' base class (lazy loading, saving, pickling), and the constant scorer."""

import json
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch

from ...base.files import (
    capture_folder,
    read_saved_json,
    replacing_folder,
    replay_folder,
)
from ..bert import has_fast_path
from ..checkpoint import Checkpoint
from ..devices import (
    ForkGuard,
    check_settings,
    explaining_memory,
    resolve_device,
    resolve_precision,
)
from .passages import Passage, PhraseScores, Speed

logger = logging.getLogger(__name__)

WeightsT = TypeVar("WeightsT")
# Scores passages, given the threshold that the scores will be compared with.
Engine = Callable[[Sequence[Passage], float | None], list[PhraseScores]]


class Scorer(ForkGuard, ABC, Generic[WeightsT]):
    """Gives each phrase of a passage its variability.

    A scorer has weights, which are what is saved, and an engine, which is those
    weights made ready for one device in one process. Both are built on first use.
    """

    kind: str
    # Set by the component, before the first score.
    speed = Speed()

    def __init__(
        self,
        name: str,
        device: str,
        precision: str,
        batch_tokens: int | None,
        cache: str | None,
    ) -> None:
        check_settings(device, precision)
        if batch_tokens is not None and batch_tokens < 1:
            raise ValueError(
                f"batch_tokens must be positive or null, but it is {batch_tokens}."
            )
        self.name = name
        self.device = device
        self.precision = precision
        self.batch_tokens = batch_tokens
        self.cache = cache
        self._weights: WeightsT | None = None
        self._is_restored = False
        self._engine: Engine | None = None
        self._lock = threading.Lock()

    @abstractmethod
    def _load(self, folder: Path | None) -> WeightsT:
        """Read the weights that `_save` wrote or, without a folder, the named ones."""

    @abstractmethod
    def _save(self, weights: WeightsT, folder: Path) -> None:
        """Write the weights into an empty folder."""

    @abstractmethod
    def _start(self, weights: WeightsT, device: torch.device) -> Engine:
        """Make the weights ready to score on a device."""

    @property
    @abstractmethod
    def shipped_threshold(self) -> float | None:
        """The threshold to use when none is configured or calibrated."""

    def load(self) -> WeightsT:
        """Load the weights, unless that is done."""
        if self._weights is None:
            self._weights = self._load(None)
        return self._weights

    def score(
        self, passages: Sequence[Passage], threshold: float | None = None
    ) -> list[PhraseScores]:
        """Score the phrases of some passages.

        threshold (float | None): What the scores will be compared with. Approximate
            scorers take more care near it.
        RETURNS (list[Scores]): For each phrase, nats, or None if it cannot be scored.
        """
        if not any(passage.phrases for passage in passages):
            return [[] for _ in passages]
        if self._enter_process(self._device_name):
            self._reset()
        advice = (
            "Free some, lower the model's `window`, or set its `device` to 'cpu' "
            "(--device cpu)."
        )
        with self._lock, explaining_memory(f"score with '{self.name}'", advice):
            if self._engine is None:
                self._engine = self._start(self.load(), self.resolve_device())
            return self._engine(passages, threshold)

    def resolve_device(self) -> torch.device:
        return resolve_device(self._device_name)

    @property
    def is_on_gpu(self) -> bool:
        return self.resolve_device().type != "cpu"

    @property
    def _device_name(self) -> str:
        return "cpu" if self.precision == "int8" else self.device

    def use_cache(self, folder: str) -> None:
        """Keep scores in this folder from now on. A saved pipeline does not note it."""
        self.cache = folder
        self._reset()

    def to_disk(self, path: Path) -> None:
        """Save the weights. If that fails, the folder stays as it was."""
        weights = self.load()
        with replacing_folder(path) as folder:
            self._save(weights, folder)
            description = json.dumps({"kind": self.kind, "name": self.name})
            (folder / "scorer.json").write_text(description, encoding="utf-8")

    def from_disk(self, path: Path) -> None:
        """Load at once, as spaCy does, so that the folder need not outlive the call."""
        saved = read_saved_json(path / "scorer.json", "kind", "name")
        if saved["kind"] != self.kind:
            raise ValueError(
                f"The saved model is a {saved['kind']}, but the config asks for a "
                f"{self.kind}. Leave the model's @architectures as it was saved."
            )
        self.adopt(self._load(path))
        self.name = saved["name"]

    def adopt(self, weights: WeightsT) -> None:
        """Use these weights in place of the named model's, and include them in pickles."""
        self._weights = weights
        self._is_restored = True
        self._reset()

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the engine, and any weights that can be loaded again by name."""
        state = {**vars(self), "_weights": None, "_engine": None, "_lock": None}
        files = capture_folder(self.to_disk) if self._is_restored else None
        return {**state, "files": files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("files")
        super().__setstate__(state)
        self._reset()
        if files is not None:
            replay_folder(files, self.from_disk)

    def _choose_precision(self, checkpoint: Checkpoint, device: torch.device) -> str:
        """Resolve the precision by the device and the speed, and log both."""
        can_use_int8 = device.type == "cpu" and has_fast_path(checkpoint.model)
        is_int8 = self.precision == "auto" and self.speed.takes_int8 and can_use_int8
        precision = "int8" if is_int8 else resolve_precision(self.precision, device)
        logger.info("Scoring on %s in %s.", device, precision)
        return precision

    def _reset(self) -> None:
        self._engine = None
        self._lock = threading.Lock()


class ConstantScorer(Scorer[None]):
    """Scores every phrase 1, above its threshold of 0. It needs no model."""

    kind = "ConstantScorer"

    def __init__(self) -> None:
        super().__init__("constant", "cpu", "auto", None, None)

    @property
    def shipped_threshold(self) -> float:
        return 0.0

    def _load(self, folder: Path | None) -> None:
        return None

    def _save(self, weights: None, folder: Path) -> None:
        return None

    def _start(self, weights: None, device: torch.device) -> Engine:
        return lambda passages, _: [[1.0 for _ in x.phrases] for x in passages]
