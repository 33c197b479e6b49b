"""The one-pass scorer: a distilled student, with its teacher for borderline scores."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers import AutoModelForTokenClassification

from ..encoders.batches import Batch, Variant, group_windows, pack
from ..encoders.bert_weights import has_fast_path, read_affine
from ..encoders.build import build_encoder, output_dtype
from ..encoders.checkpoint import Checkpoint, load_checkpoint
from ..encoders.devices import upload
from ..system.versions import check_version
from .masked_lm import MaskedLMScorer
from .runner import Runner, mean_losses
from .scorer import Scorer
from .types import Passage, Scores
from .windows import PassageTokenizer

FORMAT_VERSION = 1


def new_student(name: str) -> Checkpoint:
    """Load a pretrained encoder, and give it an untrained output layer."""
    student, missing = load_checkpoint(
        AutoModelForTokenClassification,
        name,
        num_labels=1,
        ignore_mismatched_sizes=True,
    )
    model = student.model
    if not has_fast_path(model):
        raise ValueError(
            f"'{name}' is a {model.config.model_type} model, but the student must be a "
            "BERT, DistilBERT, RoBERTa or XLM-R model. Leave out --student for the default."
        )
    if lacking := [key for key in missing if not key.startswith("classifier.")]:
        raise ValueError(
            f"'{name}' lacks weights of its encoder, such as {lacking[0]}."
        )
    return student


def load_student(folder: str) -> Checkpoint:
    student, missing = load_checkpoint(AutoModelForTokenClassification, folder)
    if missing:
        raise ValueError(f"The one-pass scorer in '{folder}' lacks {missing[0]}.")
    return student


class StudentNetwork:
    mixes_lengths = True

    def __init__(
        self, student: Checkpoint, device: torch.device, precision: str
    ) -> None:
        self._encode = build_encoder(student, device, precision)
        convert = partial(Tensor.to, device=device, dtype=output_dtype(precision))
        self._output = read_affine(student.model, "classifier", convert)

    def __call__(self, batch: Batch) -> Tensor:
        """Predict the loss of each phrase piece, as a tensor of shape [masks]."""
        return linear(self._encode(batch), *self._output).squeeze(1)


class StudentRunner(Runner):
    """Runs a `StudentNetwork`: one input serves all the phrases of a window."""

    def group(self, variants: Sequence[Variant]) -> list[list[int]]:
        return group_windows(variants)

    def losses(self, groups: Sequence[Sequence[Variant]]) -> Tensor:
        batch = pack(groups, None)
        losses = self.network(batch).float().clamp(min=0)
        return losses[upload(batch.rows, self.device)]


class Distilled(NamedTuple):
    student: Checkpoint
    teacher: MaskedLMScorer

    def pieces(self) -> PassageTokenizer:
        """Make the student's tokenizer, with no longer a window than the teacher's."""
        window = min(self.teacher.window, self.student.max_length)
        return PassageTokenizer(self.student.tokenizer, window)


class StudentEngine(NamedTuple):
    pieces: PassageTokenizer
    run: StudentRunner


class OnePassScorer(Scorer[Distilled, StudentEngine]):
    """Scores all phrases in one unmasked pass. See `spacy-normnet.OnePassScorer.v1`."""

    kind = "OnePassScorer"

    def __init__(
        self,
        margin: float = 0.0,
        *,
        device: str = "auto",
        precision: str = "auto",
        batch_tokens: int | None = None,
        cache: str | None = None,
    ) -> None:
        super().__init__("one-pass", device, precision, batch_tokens, cache)
        if not 0 <= margin < math.inf:
            raise ValueError(f"margin must be 0 or more nats, but it is {margin}.")
        self.margin = margin

    @property
    def shipped_threshold(self) -> float | None:
        return self.load().teacher.shipped_threshold

    def use_cache(self, folder: str) -> None:
        self.cache = folder
        self.load().teacher.use_cache(folder)

    def _load(self, folder: Path | None) -> Distilled:
        if folder is None:
            raise ValueError(
                "The one-pass scorer has no weights until it is trained. Run "
                "`spacy-normnet distill`, then load or source the pipeline that it saves."
            )
        saved = json.loads((folder / "one_pass.json").read_bytes())
        check_version(saved["version"], FORMAT_VERSION, "one-pass scorer")
        teacher = MaskedLMScorer(
            "teacher",
            device=self.device,
            precision=self.precision,
            window=saved["window"],
            batch_tokens=self.batch_tokens,
            cache=self.cache,
        )
        teacher.from_disk(folder / "teacher")
        return Distilled(load_student(str(folder / "student")), teacher)

    def _save(self, weights: Distilled, folder: Path) -> None:
        weights.student.save(folder / "student")
        weights.teacher.to_disk(folder / "teacher")
        settings = {"version": FORMAT_VERSION, "window": weights.teacher.window}
        (folder / "one_pass.json").write_text(json.dumps(settings), encoding="utf-8")

    def _start(self, weights: Distilled, device: torch.device) -> StudentEngine:
        weights.teacher.speed = self.speed
        precision = self._choose_precision(weights.student, device)
        network = StudentNetwork(weights.student, device, precision)
        run = StudentRunner(weights.student, network, device, self.batch_tokens)
        return StudentEngine(weights.pieces(), run)

    def _score(
        self,
        engine: StudentEngine,
        passages: Sequence[Passage],
        threshold: float | None,
    ) -> list[Scores]:
        teacher = self.load().teacher
        if threshold is None:
            # Calibration: predictions lean to the mean, which would move a quantile.
            return teacher.score(passages)
        scores = mean_losses(map(engine.pieces.phrases, passages), engine.run)
        doubts = {
            n: only
            for n, row in enumerate(scores)
            if (
                only := {
                    i
                    for i, s in enumerate(row)
                    if is_doubtful(s, threshold, self.margin)
                }
            )
        }
        redone = teacher.score(
            [replace(passages[n], only=only) for n, only in doubts.items()]
        )
        for (n, only), exact in zip(doubts.items(), redone, strict=True):
            for i in only:
                scores[n][i] = exact[i]
        return scores


def is_doubtful(score: float | None, threshold: float, margin: float) -> bool:
    return score is not None and abs(score - threshold) < margin
