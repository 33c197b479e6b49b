"""Model inputs with masked phrases, and packed or padded batches of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from .devices import upload
from .tokenizer import Ints


class Variant(NamedTuple):
    """A window of a passage, with the positions of one phrase to mask.

    ids (Ints): The window with its special tokens, unmasked. All variants of a
        window share this array.
    second (int): Where token type 1 begins; `len(ids)` if it does not.
    positions (Ints): The phrase's pieces, ascending.
    joint (Ints | None): Those and other phrases' pieces, if all are masked in one input.
    """

    ids: Ints
    second: int
    positions: Ints
    joint: Ints | None = None

    @property
    def masks(self) -> Ints:
        return self.positions if self.joint is None else self.joint


class Run(NamedTuple):
    """Neighbouring sequences of one length, as slices of a batch's arrays."""

    size: int
    length: int
    pieces: slice
    masked: slice


@dataclass(frozen=True)
class Batch:
    """Masked sequences laid end to end.

    ids, types, positions (Ints): [pieces] The model's input.
    lengths, counts (Ints): [sequences] Pieces, and masked pieces, in each.
    masked (Ints): [masks] Indices into `ids`, ascending.
    rows, targets (Ints): [targets] An index into `masked`, and the piece whose
        loss is wanted there. Variants that mask to the same input share rows.
    """

    ids: Ints
    types: Ints
    positions: Ints
    lengths: Ints
    counts: Ints
    masked: Ints
    rows: Ints
    targets: Ints

    def runs(self, most_pieces: int | None = None) -> list[Run]:
        """Find the runs of equally long sequences, splitting evenly above `most_pieces`."""
        runs = []
        sequence = piece = mask = 0
        for length, members in groupby(self.lengths.tolist()):
            total = len(list(members))
            parts = min(
                total, math.ceil(total * length / (most_pieces or math.inf)) or 1
            )
            for part in range(parts):
                size = (total + part) // parts
                pieces = slice(piece, piece + size * length)
                masks = int(self.counts[sequence : sequence + size].sum())
                runs.append(Run(size, length, pieces, slice(mask, mask + masks)))
                sequence, piece, mask = sequence + size, pieces.stop, mask + masks
        return runs


def group_identical(variants: Sequence[Variant]) -> list[list[int]]:
    """Group the indices of variants that mask to the same input, longest first.

    With the longest first, a batch that is too big for the device fails early.
    """
    groups: dict[tuple[int, bytes], list[int]] = {}
    for i, variant in enumerate(variants):
        masked = variant.ids.copy()
        masked[variant.masks] = -1
        digest = blake2b(masked.data, digest_size=16).digest()
        groups.setdefault((variant.second, digest), []).append(i)
    return sorted(groups.values(), key=lambda group: -len(variants[group[0]].ids))


def group_windows(variants: Sequence[Variant]) -> list[list[int]]:
    """Group the indices of variants that share a window, longest first."""
    groups: dict[int, list[int]] = {}
    for i, variant in enumerate(variants):
        groups.setdefault(id(variant.ids), []).append(i)
    return sorted(groups.values(), key=lambda group: -len(variants[group[0]].ids))


def pack(groups: Sequence[Sequence[Variant]], mask_id: int | None) -> Batch:
    """Make a batch with one sequence for each group of identical variants.

    mask_id (int | None): None leaves the pieces as they are.
    """
    firsts = [group[0] for group in groups]
    lengths = np.array([len(variant.ids) for variant in firsts], np.int64)
    counts = np.array([len(variant.masks) for variant in firsts], np.int64)
    starts = lengths.cumsum() - lengths
    ids = np.concatenate([variant.ids for variant in firsts])
    positions = np.arange(len(ids)) - starts.repeat(lengths)
    seconds = np.array([variant.second for variant in firsts]).repeat(lengths)
    masked = np.concatenate([v.masks for v in firsts]) + starts.repeat(counts)
    wanted = [variant.positions for group in groups for variant in group]
    shifts = starts.repeat(list(map(len, groups))).repeat(list(map(len, wanted)))
    rows = np.searchsorted(masked, np.concatenate(wanted) + shifts)
    targets = np.concatenate([v.ids[v.positions] for group in groups for v in group])
    if mask_id is not None:
        ids[masked] = mask_id
    types = (positions >= seconds).astype(np.int64)
    return Batch(ids, types, positions, lengths, counts, masked, rows, targets)


def pad(
    ids: Ints, types: Ints, lengths: Ints, pad_id: int | None, device: torch.device
) -> dict[str, torch.Tensor]:
    """Turn sequences that lie end to end into a transformers model's arguments."""
    attended = np.arange(lengths.max()) < lengths[:, None]
    arrays = {
        "input_ids": np.full(attended.shape, pad_id or 0),
        "attention_mask": attended,
    }
    arrays["input_ids"][attended] = ids
    if types.any():
        arrays["token_type_ids"] = np.zeros(attended.shape)
        arrays["token_type_ids"][attended] = types
    return {
        key: upload(array.astype(np.int64), device) for key, array in arrays.items()
    }
