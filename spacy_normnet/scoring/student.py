"""The student: a small encoder that predicts the masked LM's losses from unmasked text.

It is an ordinary token classifier with one output, a piece's loss in nats.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers import AutoModelForTokenClassification

from ..encoders.batches import Batch, Variant, pack
from ..encoders.bert_weights import has_fast_path, read_affine
from ..encoders.build import build_encoder, output_dtype
from ..encoders.checkpoint import Checkpoint, load_checkpoint
from ..encoders.devices import upload
from .runner import Runner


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


def group_windows(variants: Sequence[Variant]) -> list[list[int]]:
    """Group the indices of variants that share a window, longest first."""
    groups: dict[int, list[int]] = {}
    for i, variant in enumerate(variants):
        groups.setdefault(id(variant.ids), []).append(i)
    return sorted(groups.values(), key=lambda group: -len(variants[group[0]].ids))


def pack_windows(groups: Sequence[Sequence[Variant]]) -> Batch:
    """Make an unmasked batch with one sequence for each window.

    `masked` holds the pieces of all its phrases, and `rows` those of each variant in turn.
    """
    windows = [
        group[0]._replace(
            positions=np.unique(np.concatenate([v.positions for v in group]))
        )
        for group in groups
    ]
    batch = pack([[window] for window in windows], None)
    starts = batch.lengths.cumsum() - batch.lengths
    pieces = np.concatenate(
        [
            v.positions + start
            for group, start in zip(groups, starts, strict=True)
            for v in group
        ]
    )
    return replace(
        batch, rows=np.searchsorted(batch.masked, pieces), targets=batch.ids[pieces]
    )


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
        batch = pack_windows(groups)
        losses = self.network(batch).float().clamp(min=0)
        return losses[upload(batch.rows, self.device)]
