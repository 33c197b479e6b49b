"""The one-pass scorer, and how it is distilled from a masked LM.

A masked LM, the teacher, needs a forward pass for each phrase. The student is a small
encoder with one output for each word piece, and reads the unmasked text once:

    score = mean over the phrase's pieces of max(0, w . state + b)

It is trained on the teacher's scores with a Huber loss. Where its score lies within
`margin` of the threshold, the teacher scores the phrase again.
"""

import json
import logging
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, smooth_l1_loss
from transformers import AutoModelForTokenClassification

from ...base.compatibility import check_version
from ..backends import PackedNetwork, build_encoder, output_dtype, pad
from ..batches import MaskedInput, group_windows, pack
from ..bert import has_fast_path, read_affine
from ..checkpoint import Checkpoint, load_checkpoint, load_encoder
from ..devices import upload
from ..fine_tuning import fine_tune
from .masked_lm import MaskedLMScorer
from .passages import Passage, PhraseScores
from .runner import Runner, mean_losses
from .scorer import Engine, Scorer
from .windows import PassageTokenizer

logger = logging.getLogger(__name__)
FORMAT_VERSION = 1
_BATCH_TOKENS = 400
# The rate suits an encoder of this width. Wider ones get less, in proportion.
_RATE, _RATE_WIDTH = 2e-4, 384
_WARM_UP = 0.06


class Distilled(NamedTuple):
    """The weights of a one-pass scorer."""

    student: Checkpoint
    teacher: MaskedLMScorer

    def pieces(self) -> PassageTokenizer:
        """Make the student's tokenizer, with no longer a window than the teacher's."""
        window = min(self.teacher.window, self.student.max_length)
        return PassageTokenizer(self.student.tokenizer, window)


class StudentRunner(Runner):
    """Runs the student, for which one unmasked sequence serves all phrases of a window."""

    def group(self, inputs: Sequence[MaskedInput]) -> list[list[int]]:
        return group_windows(inputs)

    def losses(self, groups: Sequence[Sequence[MaskedInput]]) -> Tensor:
        """Predict the loss of each target piece, as a tensor of shape [targets]."""
        batch = pack(groups, None)
        losses = self.network(batch).squeeze(1).float().clamp(min=0)
        return losses[upload(batch.rows, self.device)]


class OnePassScorer(Scorer[Distilled]):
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
        name = str(folder / "student")
        student, missing = load_checkpoint(AutoModelForTokenClassification, name)
        if missing:
            raise ValueError(f"The one-pass scorer in '{name}' lacks {missing[0]}.")
        return Distilled(student, teacher)

    def _save(self, weights: Distilled, folder: Path) -> None:
        weights.student.save(folder / "student")
        weights.teacher.to_disk(folder / "teacher")
        settings = {"version": FORMAT_VERSION, "window": weights.teacher.window}
        (folder / "one_pass.json").write_text(json.dumps(settings), encoding="utf-8")

    def _start(self, weights: Distilled, device: torch.device) -> Engine:
        student, teacher = weights
        teacher.speed = self.speed
        precision = self._choose_precision(student, device)
        convert = partial(Tensor.to, device=device, dtype=output_dtype(precision))
        head = read_affine(student.model, "classifier", convert)
        encode = build_encoder(student, device, precision)
        network = PackedNetwork(encode, lambda states: linear(states, *head))
        run = StudentRunner(student, network, device, self.batch_tokens)
        return partial(self._score, weights.pieces(), run)

    def _score(
        self,
        pieces: PassageTokenizer,
        run: StudentRunner,
        passages: Sequence[Passage],
        threshold: float | None,
    ) -> list[PhraseScores]:
        """Score with the student, and let the teacher redo what is near the threshold."""
        teacher = self.load().teacher
        if threshold is None:
            # This is calibration. Predictions shrink to the mean, which moves a quantile.
            return teacher.score(passages)
        scores = mean_losses(pieces.phrases(passages), run)
        is_near = partial(is_doubtful, threshold=threshold, margin=self.margin)
        doubts = [{i for i, x in enumerate(row) if is_near(x)} for row in scores]
        unsure = [n for n, only in enumerate(doubts) if only]
        redone = teacher.score([replace(passages[n], only=doubts[n]) for n in unsure])
        for n, exact in zip(unsure, redone, strict=True):
            for i in doubts[n]:
                scores[n][i] = exact[i]
        return scores


def is_doubtful(score: float | None, threshold: float, margin: float) -> bool:
    """Check whether a score is so near the threshold that the teacher must redo it."""
    return score is not None and abs(score - threshold) < margin


def new_student(name: str) -> Checkpoint:
    """Load a pretrained encoder, and give it an untrained output layer."""
    kind = AutoModelForTokenClassification
    student = load_encoder(name, None, kind, num_labels=1, ignore_mismatched_sizes=True)
    if not has_fast_path(student.model):
        raise ValueError(
            f"'{name}' is a {student.model.config.model_type} model, but the student "
            "must be a BERT, DistilBERT, RoBERTa or XLM-R model. Leave out --student "
            "for the default."
        )
    return student


def train_student(
    distilled: Distilled,
    passages: Sequence[Passage],
    scores: Sequence[PhraseScores],
    epochs: int,
    device: torch.device,
) -> None:
    """Train `distilled.student` in place, and leave it frozen on the CPU.

    The student learns standardized scores. Their mean and standard deviation are folded
    into its output layer at the end.

    scores (Sequence[PhraseScores]): The teacher's scores for each passage.
    """
    logger.info("Training the student on %s in float32.", device)
    pieces = distilled.pieces()
    scored = [
        (masked_input, score)
        for phrases, row in zip(pieces.phrases(passages), scores, strict=True)
        for phrase, score in zip(phrases, row, strict=True)
        if score is not None
        for masked_input in phrase
    ]
    inputs, known = [x for x, _ in scored], np.array([score for _, score in scored])
    rng = random.Random(0)
    batches = [batch for _ in range(epochs) for batch in _shuffled_batches(inputs, rng)]
    mean, spread = float(known.mean()), max(float(known.std()), 1e-3)

    # It stays in evaluation mode: dropout is slow on a CPU, and the epochs are few.
    model: Any = distilled.student.model
    model.to(device).requires_grad_(True)
    # Most words are rare in the sample, and their rows would dominate a step's cost.
    model.get_input_embeddings().requires_grad_(False)
    for parameter in model.classifier.parameters():
        torch.nn.init.zeros_(parameter)

    def backward(windows: list[list[int]]) -> None:
        wanted = upload(known[np.concatenate(windows)].astype(np.float32), device)
        predicted = _predict(model, [[inputs[i] for i in group] for group in windows])
        smooth_l1_loss(predicted * spread + mean, wanted, beta=0.5).backward()

    rate = _RATE * _RATE_WIDTH / model.config.hidden_size
    fine_tune(model, batches, backward, steps=len(batches), rate=rate, warmup=_WARM_UP)
    model.to("cpu")
    model.classifier.weight.mul_(spread)
    model.classifier.bias.mul_(spread).add_(mean)


def _shuffled_batches(
    inputs: Sequence[MaskedInput], rng: random.Random
) -> list[list[list[int]]]:
    """Batch windows of similar length, to limit padding, and shuffle the batches.

    RETURNS (list): By batch, then by window, the indices of the inputs.
    """
    batches: list[list[list[int]]] = []
    size, windows = _BATCH_TOKENS, group_windows(inputs)
    for window in sorted(
        windows, key=lambda x: len(inputs[x[0]].ids) + 2 * rng.random()
    ):
        if size >= _BATCH_TOKENS:
            batches.append([])
            size = 0
        batches[-1].append(window)
        size += len(inputs[window[0]].ids)
    rng.shuffle(batches)
    return batches


def _predict(model: Any, windows: Sequence[Sequence[MaskedInput]]) -> Tensor:
    """Predict each input's score as the mean output over its phrase: [inputs]."""
    batch, device = pack(windows, None), model.device
    outputs = model(**pad(batch, model.config.pad_token_id, device)).logits.flatten()
    pieces = outputs[upload(batch.padded_places[batch.rows], device)]
    widths = np.array([len(x.positions) for window in windows for x in window])
    owners = upload(np.arange(len(widths)).repeat(widths), device)
    sums: Tensor = pieces.new_zeros(len(widths)).index_add(0, owners, pieces)
    return sums / upload(widths, device)
