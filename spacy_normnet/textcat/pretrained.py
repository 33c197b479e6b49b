"""The base class of the classifiers that fine-tune a pretrained encoder.

A subclass says how an item is tokenized and how its logits are read. This module keeps
the model and its optimizer, and truncates inputs that are too long.
"""

import logging
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..base.edits import Range
from ..base.inputs import TextInput
from ..models.batches import MaskedInput, PieceTokenizer
from ..models.checkpoint import Checkpoint
from ..models.devices import check_settings, explaining_memory
from ..models.fine_tuning import ClippedAdamW, Step
from ..models.passes import Pass, Passes
from .tasks import get_task

logger = logging.getLogger(__name__)
_ADVICE = (
    "Free some, take a smaller encoder or `max_length`, or set the model's `device` to "
    "'cpu'. For a command, CUDA_VISIBLE_DEVICES= hides the GPU."
)


class PretrainedClassifier(ABC):
    """A `Classifier` that can be trained step by step.

    The arguments are those of the architecture `PromptClassifier.v1`.
    """

    kind: str
    multi_label = False
    checkpoint: Checkpoint
    _passes: Passes | None = None

    def __init__(
        self,
        name: str,
        revision: str | None = None,
        device: str = "auto",
        max_length: int = 512,
        task: str = "text",
        mixed_precision: bool = False,
    ) -> None:
        check_settings(device, "auto")
        self.name = name
        self.revision = revision
        self.device = device
        self.max_length = max_length
        self.task = get_task(task)
        self.labels: tuple[str, ...] = ()
        self._mixed_precision = mixed_precision
        self._optimizer: ClippedAdamW | None = None
        self._unstepped = 0

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what belongs to one process's training and device."""
        return {**vars(self), "_optimizer": None, "_unstepped": 0, "_passes": None}

    @abstractmethod
    def _load(self, labels: Sequence[str], folder: Path | None) -> None:
        """Load the checkpoint, pass it to `_use`, and finish setting up."""

    @abstractmethod
    def _inputs(self, item: TextInput) -> list[MaskedInput]:
        """Tokenize an item. Every item must give the same number of sequences."""

    @abstractmethod
    def _logits(self, forward: Pass) -> Tensor:
        """Compute logits of shape [items, views, labels].

        A view is one reading of an item, such as one order of a pair. Predictions and losses
        are averaged over the views.
        """

    def initialize(self, labels: Sequence[str], folder: Path | None = None) -> None:
        """Start from the pretrained model or, given a folder, from what `save` wrote."""
        self._load(labels, folder)
        self.labels = tuple(labels)
        self._optimizer, self._unstepped, self._passes = None, 0, None

    def save(self, folder: Path) -> None:
        self.checkpoint.save(folder)

    def predict(self, items: Sequence[TextInput]) -> list[list[float]]:
        """Predict each item's probability of each label."""
        probabilities = np.zeros((len(items), len(self.labels)))
        order: list[int] = []
        parts: list[Tensor] = []

        def keep(indices: list[int], logits: Tensor) -> None:
            views = logits.sigmoid() if self.multi_label else logits.softmax(-1)
            parts.append(views.mean(1))
            order.extend(indices)

        with torch.no_grad(), explaining_memory(f"predict with '{self.name}'", _ADVICE):
            self.checkpoint.move_to(self.device).eval()
            self._get_passes().run(list(map(self._inputs, items)), self._read, keep)
            if parts:  # One copy at the end, since each would wait for a GPU.
                probabilities[order] = torch.cat(parts).cpu().numpy()
        return list(probabilities.tolist())

    def learn(
        self,
        items: Sequence[TextInput],
        gold: ArrayLike,
        dropout: float,
        variants: Sequence[TextInput] = (),
        consistency: float = 0.0,
    ) -> float:
        """Accumulate the gradient of a batch, and return its summed loss.

        gold (ArrayLike): [items, labels] Probabilities. NaN is for unknown.
        variants (Sequence[TextInput]): A second wording of each item, which is learned too.
        consistency (float): The weight of the loss that makes the two wordings agree.
        """
        inputs = list(map(self._inputs, items))
        for group, variant in zip(inputs, variants, strict=bool(variants)):
            group += self._inputs(variant)
        with explaining_memory(f"train with '{self.name}'", _ADVICE):
            self._start_training(dropout)
            loss = self._get_passes().learn(
                inputs,
                self._read,
                gold,
                multi_label=self.multi_label,
                consistency=consistency,
                dropout=dropout,
            )
        self._unstepped += len(items)
        return loss

    def step(self, step: Step) -> None:
        """Apply the mean gradient of the items since the last step."""
        if self._unstepped:
            self._optimizer = self._optimizer or ClippedAdamW(self.checkpoint.model)
            with explaining_memory(f"train with '{self.name}'", _ADVICE):
                self._optimizer.step(step, self._unstepped)
            self._unstepped = 0

    def _use(self, checkpoint: Checkpoint, max_length: int | None = None) -> None:
        """Take a checkpoint, with the shortest of its length limit, ours and `max_length`."""
        self.checkpoint = checkpoint
        most = checkpoint.max_length
        self._length = min(self.max_length, max_length or most, most)
        self.pieces = PieceTokenizer(checkpoint.tokenizer, self._length)

    def _start_training(self, dropout: float) -> None:
        """Put the model on its device, in training mode with this dropout."""
        model = self.checkpoint.move_to(self.device).train().requires_grad_(True)
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = dropout
            elif hasattr(module, "dropout_prob"):  # Attention, in transformers 4.
                module.dropout_prob = dropout

    def _get_passes(self) -> Passes:
        if self._passes is None:
            self._passes = Passes(self.checkpoint, self._mixed_precision)
            precision = "bfloat16" if self._mixed_precision else "float32"
            device = self.checkpoint.model.device
            logger.info("The classifier runs on %s in %s.", device, precision)
        return self._passes

    def _read(self, forward: Pass, indices: list[int]) -> Tensor:
        """Compute the logits, with an item's variant as further views of that item."""
        return self._logits(forward).reshape(len(indices), -1, len(self.labels))


class Part(NamedTuple):
    """A run of word pieces within an input, such as its text or a piece of the template.

    keep (Range): The pieces that truncation must keep. Others are cut from the ends.
    """

    ids: Sequence[int]
    keep: Range = (0, 0)


def uncut(ids: Sequence[int]) -> Part:
    """Make a part that truncation must keep whole."""
    return Part(ids, (0, len(ids)))


def find_pieces(offsets: list[Range], start: int, end: int) -> Range:
    """Find the range of word pieces that overlap a range of characters."""
    first = bisect_right(offsets, start, key=lambda offset: offset[1])
    return first, max(first, bisect_left(offsets, end, key=lambda offset: offset[0]))


def truncate(parts: Sequence[Part], most: int) -> list[list[int]]:
    """Shorten the longest parts until all together have at most `most` pieces.

    A part is cut to a window around its `keep`, or to its start if that is empty.
    """
    least = [end - start for _, (start, end) in parts]
    if sum(least) > most:
        raise ValueError(
            f"The template, the label and the aspect take {sum(least)} word pieces, but "
            f"max_length is {most}. Raise it, or shorten them."
        )

    def sizes(cap: int) -> list[int]:
        return [max(n, min(len(p.ids), cap)) for p, n in zip(parts, least, strict=True)]

    cap = min(most, max(len(part.ids) for part in parts))
    while sum(sizes(cap)) > most:
        cap -= 1
    kept = []
    for (ids, (start, end)), size in zip(parts, sizes(cap), strict=True):
        first = min(max(0, (start + end - size + 1) // 2), len(ids) - size)
        kept.append(list(ids[first : first + size]))
    return kept
