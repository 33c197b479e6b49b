"""The student: a small encoder that predicts, unmasked, the masked LM's losses.

It is an ordinary token classifier with one output, a piece's loss in nats. Its token
types tell it where the phrases are: type = 2 * mark + segment.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers import AutoModelForTokenClassification

from .batches import Batch, pack
from .checkpoint import Checkpoint, load_checkpoint
from .devices import upload
from .networks import build_encoder, output_dtype
from .pieces import Variant
from .runner import Runner
from .weights import has_fast_path, read_affine

# Mark 0 is outside all phrases. The others add up these, as they hold for a piece.
_INSIDE, _FIRST, _LAST, _REPEATED = 1, 1, 2, 4
_MARKS = _INSIDE + _FIRST + _LAST + _REPEATED + 1


def new_student(name: str) -> Checkpoint:
    """A pretrained encoder with room for the marks, and an untrained output."""
    student, missing = load_checkpoint(
        AutoModelForTokenClassification,
        name,
        num_labels=1,
        ignore_mismatched_sizes=True,
    )
    model: Any = student.model
    if not has_fast_path(model) or model.config.model_type == "distilbert":
        raise ValueError(
            f"'{name}' is a {model.config.model_type} model, but the student must be a "
            "BERT, RoBERTa or XLM-R model, such as 'sentence-transformers/all-MiniLM-L6-v2'."
        )
    if lacking := [key for key in missing if not key.startswith("classifier.")]:
        raise ValueError(
            f"'{name}' lacks weights of its encoder, such as {lacking[0]}."
        )
    embeddings = model.base_model.embeddings
    types = embeddings.token_type_embeddings.weight
    segments = types[[0, min(1, len(types) - 1)]]
    embeddings.token_type_embeddings = torch.nn.Embedding.from_pretrained(
        segments.repeat(_MARKS, 1)
    )
    model.config.type_vocab_size = 2 * _MARKS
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
    """Make a batch with one sequence for each window. It is not masked: `masked` holds
    the pieces of all its phrases, and `rows` those of one variant after another.
    """
    windows = [
        group[0]._replace(
            positions=np.unique(np.concatenate([v.positions for v in group]))
        )
        for group in groups
    ]
    batch = pack([[window] for window in windows], None)
    starts = batch.lengths.cumsum() - batch.lengths
    phrases = [
        variant.positions + start
        for group, start in zip(groups, starts, strict=True)
        for variant in group
    ]
    widths = np.array([len(phrase) for phrase in phrases])
    owners = np.arange(len(phrases)).repeat(widths)
    pieces = np.concatenate(phrases)
    breaks = (np.diff(pieces) != 1) | (np.diff(owners) != 0)
    first, last = np.append(True, breaks), np.append(breaks, True)
    repeated = (np.bincount(owners, first) > 1)[owners]
    marks = np.zeros_like(batch.ids)
    np.maximum.at(
        marks, pieces, _INSIDE + _FIRST * first + _LAST * last + _REPEATED * repeated
    )
    return replace(
        batch,
        types=2 * marks + batch.types,
        rows=np.searchsorted(batch.masked, pieces),
        targets=batch.ids[pieces],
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
        """RETURNS (Tensor): [masks] The predicted losses."""
        return linear(self._encode(batch), *self._output).squeeze(1)


class StudentRunner(Runner):
    """Runs a `StudentNetwork`: one input serves all the phrases of a window."""

    def group(self, variants: Sequence[Variant]) -> list[list[int]]:
        return group_windows(variants)

    def losses(self, groups: Sequence[Sequence[Variant]]) -> Tensor:
        batch = pack_windows(groups)
        losses = self.network(batch).float().clamp(min=0)
        return losses[upload(batch.rows, self.device)]
