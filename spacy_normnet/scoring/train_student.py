"""Training the student on its teacher's scores."""

import logging
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from ..encoders.batches import Variant, group_windows, pack, pad
from ..encoders.devices import upload
from ..encoders.fine_tuning import fine_tune
from .one_pass import Distilled
from .types import Passage, Scores

logger = logging.getLogger(__name__)

_BATCH_TOKENS = 400
# The rate suits an encoder of this width. Wider ones get less, in proportion.
_RATE, _RATE_WIDTH = 2e-4, 384
_WARM_UP = 0.06


class TrainingWindow(NamedTuple):
    """One window's training data: a variant and a teacher's score for each phrase."""

    variants: list[Variant]
    scores: list[float]

    @property
    def length(self) -> int:
        return len(self.variants[0].ids)


def train_student(
    distilled: Distilled,
    passages: Sequence[Passage],
    scores: Sequence[Scores],
    epochs: int,
    device: torch.device,
) -> None:
    """Train `distilled.student` in place, and leave it frozen on the CPU."""
    logger.info("Training the student on %s in float32.", device)
    windows = _make_windows(distilled, passages, scores)
    rng = random.Random(0)
    batches = [b for _ in range(epochs) for b in _shuffled_batches(windows, rng)]
    known = np.array([score for window in windows for score in window.scores])
    mean, spread = float(known.mean()), max(float(known.std()), 1e-3)

    # It stays in evaluation mode: dropout is slow on a CPU, and the epochs are few.
    model: Any = distilled.student.model
    model.to(device).requires_grad_(True)
    # Most words are rare in the sample, and their rows would dominate a step's cost.
    model.get_input_embeddings().requires_grad_(False)
    for parameter in model.classifier.parameters():
        torch.nn.init.zeros_(parameter)

    def backward(batch: list[TrainingWindow]) -> None:
        wanted = torch.tensor([s for window in batch for s in window.scores])
        predicted = _predict(model, batch, device) * spread + mean
        smooth_l1_loss(predicted, wanted.to(device), beta=0.5).backward()

    rate = _RATE * _RATE_WIDTH / model.config.hidden_size
    fine_tune(model, batches, backward, steps=len(batches), rate=rate, warmup=_WARM_UP)
    model.to("cpu")
    model.classifier.weight.mul_(spread)
    model.classifier.bias.mul_(spread).add_(mean)


def _make_windows(
    distilled: Distilled, passages: Sequence[Passage], scores: Sequence[Scores]
) -> list[TrainingWindow]:
    pieces = distilled.pieces()
    scored = [
        (variant, score)
        for passage, row in zip(passages, scores, strict=True)
        for phrase, score in zip(pieces.phrases(passage), row, strict=True)
        if score is not None
        for variant in phrase
    ]
    return [
        TrainingWindow([scored[i][0] for i in group], [scored[i][1] for i in group])
        for group in group_windows([variant for variant, _ in scored])
    ]


def _shuffled_batches(
    windows: Sequence[TrainingWindow], rng: random.Random
) -> list[list[TrainingWindow]]:
    """Batch windows of similar length, to limit padding, and shuffle the batches."""
    batches: list[list[TrainingWindow]] = []
    size = _BATCH_TOKENS
    for window in sorted(windows, key=lambda x: x.length + 2 * rng.random()):
        if size >= _BATCH_TOKENS:
            batches.append([])
            size = 0
        batches[-1].append(window)
        size += window.length
    rng.shuffle(batches)
    return batches


def _predict(
    model: Any, windows: Sequence[TrainingWindow], device: torch.device
) -> Tensor:
    """Predict each phrase's score, as the mean output over its pieces."""
    batch = pack([window.variants for window in windows], None)
    tensors = pad(
        batch.ids, batch.types, batch.lengths, model.config.pad_token_id, device
    )
    outputs = model(**tensors).logits.flatten()[tensors["attention_mask"].flatten() > 0]
    pieces = outputs[upload(batch.masked[batch.rows], device)]
    widths = np.array([len(v.positions) for window in windows for v in window.variants])
    owners = upload(np.arange(len(widths)).repeat(widths), device)
    sums: Tensor = pieces.new_zeros(len(widths)).index_add(0, owners, pieces)
    return sums / upload(widths, device)
