"""The one-pass scorer: a distilled student, with its teacher for borderline scores."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

from ..encoders.checkpoint import Checkpoint
from ..encoders.devices import resolve_precision
from ..versions import check_version
from .masked_lm import MaskedLMScorer
from .runner import mean_losses
from .scorer import Scorer
from .student import StudentNetwork, StudentRunner, load_student
from .types import Passage, Scores
from .windows import PassageTokenizer

FORMAT_VERSION = 1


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
        precision = resolve_precision(self.precision, device)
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
