"""Model inputs and batches of them.

`PieceTokenizer` splits text into word pieces. A `MaskedInput` is one sequence of them
with the positions whose output is wanted. `pack` lays such sequences end to end in a
`Batch`, without padding. None of this needs torch.

The scorers put mask tokens at the wanted positions. The classifiers and the sentence
encoder only read them, and the code calls them "masked" there too.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from ..base.edits import Range

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

Ints = NDArray[np.int64]
# The ids of a text's word pieces, and the characters that each covers.
Pieces = tuple[list[int], list[Range]]
# The size of a block of patches. In a larger one, each patch computes needless scores
# for the others' keys. With smaller ones, the window's keys are read more often.
_BLOCK_PIECES = 176
# The stored name of each of a tokenizer's settings, and its attribute.
_SAVED = {x: x for x in ("prefix", "separator", "suffix", "has_types")}
_SAVED |= {"unknown": "_unknown", "reserved": "_reserved"}


class MaskedInput(NamedTuple):
    """One sequence for a model, with the positions to mask or to read.

    ids (Ints): [length] A window of text with its special tokens, unmasked. All inputs
        from one window share this array.
    second (int): Where token type 1 begins; `len(ids)` if it does not.
    positions (Ints): The positions to mask, ascending.
    patch (Ints | None): If given, only these positions are computed with the masks in
        place (see `scoring.windows`). They ascend, and include `positions`.
    """

    ids: Ints
    second: int
    positions: Ints
    patch: Ints | None = None


class Run(NamedTuple):
    """Neighbouring sequences of one length, as slices of a batch's arrays."""

    size: int
    length: int
    pieces: slice
    masked: slice


class Block(NamedTuple):
    """A unit of attention in a batch with patches: an unmasked window, or some patches.

    window (slice): For patches, the pieces of their window. Otherwise it is empty.
    pieces, masked (slice): The block's part of the batch's `ids` and `masked`.
    owners (Ints): [pieces] The sequence of each piece, counted within the block.
    sees (NDArray): [sequences, window + pieces] What each sequence attends to.
    """

    window: slice
    pieces: slice
    masked: slice
    owners: Ints
    sees: NDArray[np.bool_]

    @property
    def is_patch(self) -> bool:
        return bool(self.window.stop)


@dataclass(frozen=True)
class Batch:
    """Sequences laid end to end, without padding.

    ids, types, positions (Ints): [pieces] The model's input.
    lengths, counts (Ints): [sequences] The number of pieces, and of masked pieces, in each.
    masked (Ints): [masks] Indices into `ids`, ascending.
    rows, targets (Ints): [targets] An index into `masked`, and the original piece whose
        loss is wanted there. Inputs that are equal once masked share their rows.
    blocks (Sequence[Block]): What attends to what, if the batch holds patches.
    """

    ids: Ints
    types: Ints
    positions: Ints
    lengths: Ints
    counts: Ints
    masked: Ints
    rows: Ints
    targets: Ints
    blocks: Sequence[Block] = ()

    @property
    def padded_places(self) -> Ints:
        """Index the masked pieces in the flattened [sequences, length] arrays of `pad`."""
        starts = np.arange(len(self.lengths)) * self.lengths.max()
        return starts.repeat(self.counts) + self.positions[self.masked]

    def runs(self, most_pieces: float = math.inf) -> list[Run]:
        """Find the runs of equally long sequences, splitting any above `most_pieces` evenly."""
        runs = []
        sequence = piece = mask = 0
        for length, members in groupby(self.lengths.tolist()):
            total = len(list(members))
            parts = min(total, math.ceil(total * length / most_pieces) or 1)
            for part in range(parts):
                size = (total + part) // parts
                pieces = slice(piece, piece + size * length)
                masks = int(self.counts[sequence : sequence + size].sum())
                runs.append(Run(size, length, pieces, slice(mask, mask + masks)))
                sequence, piece, mask = sequence + size, pieces.stop, mask + masks
        return runs


class PieceTokenizer:
    """Splits text into one model's word pieces. Special tokens in a text stay plain text.

    Its attributes `prefix`, `separator` and `suffix` are the ids of the special tokens that
    the model wants before, between and after two texts.

    tokenizer (PreTrainedTokenizerFast): The model's tokenizer; it is not changed.
    window (int): The most pieces in one input, special tokens included.
    """

    def __init__(self, tokenizer: "PreTrainedTokenizerFast", window: int) -> None:
        backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # "[MASK]" in a text is only text
        self._backend = backend
        self._window = window
        self._unknown = tokenizer.unk_token_id
        self._reserved = sorted(set(tokenizer.all_special_ids) - {self._unknown})

        pair = backend.encode("a", "a")
        content = [i for i, part in enumerate(pair.sequence_ids) if part is not None]
        first_end = content[pair.sequence_ids.count(0) - 1] + 1
        second_start = pair.sequence_ids.index(1)
        self.prefix = pair.ids[: content[0]]
        self.separator = pair.ids[first_end:second_start]
        self.suffix = pair.ids[content[-1] + 1 :]
        self.has_types = (
            "token_type_ids" in tokenizer.model_input_names
            and pair.type_ids[second_start] == 1
        )

    def to_saved(self) -> tuple[str, dict[str, Any]]:
        """Return the JSON of the tokenizers library, and the other settings as plain data."""
        settings = {key: getattr(self, name) for key, name in _SAVED.items()}
        return self._backend.to_str(), settings

    @classmethod
    def from_saved(cls, backend: str, settings: Mapping[str, Any]) -> Self:
        """Rebuild a tokenizer from the results of `to_saved`, without transformers."""
        self = cls.__new__(cls)
        state = {name: settings[key] for key, name in _SAVED.items()}
        self.__setstate__(state | {"_backend": Tokenizer.from_str(backend)})
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._backend.encode_special_tokens = True  # The library does not save this.

    def encode(self, text: str) -> Pieces:
        """Return a text's piece ids, without special tokens, and their offsets."""
        return self._read(self._backend.encode(text, add_special_tokens=False), text)

    def encode_batch(self, texts: Sequence[str]) -> list[Pieces]:
        """Return `encode` of each text. The library splits them on all cores."""
        if len(texts) == 1:  # Waking its threads would take longer than the text.
            return [self.encode(texts[0])]
        encodings = self._backend.encode_batch(texts, add_special_tokens=False)
        return list(map(self._read, encodings, texts))

    def _read(self, encoding: Encoding, text: str) -> Pieces:
        if set(self._reserved).isdisjoint(encoding.ids):
            return encoding.ids, encoding.offsets
        ids: list[int] = []
        offsets: list[Range] = []
        for piece, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if piece not in self._reserved:
                ids.append(piece)
                offsets.append((start, end))
                continue
            # SentencePiece vocabularies hold "<mask>" and "<s>" as ordinary entries,
            # so they match even with special tokens switched off. Spell them out.
            for i in range(start, end):
                letter = self._backend.token_to_id(text[i])
                ids.append(self._unknown if letter is None else letter)
                offsets.append((i, i + 1))
        return ids, offsets


def group_identical(inputs: Sequence[MaskedInput]) -> list[list[int]]:
    """Group the indices of inputs that are equal once they are masked, longest first.

    With the longest first, a batch that is too big for the device fails early.
    """
    groups: dict[tuple[int, bytes], list[int]] = {}
    for i, item in enumerate(inputs):
        masked = item.ids.copy()
        masked[item.positions] = -1
        digest = blake2b(masked.data, digest_size=16).digest()
        groups.setdefault((item.second, digest), []).append(i)
    return sorted(groups.values(), key=lambda group: -len(inputs[group[0]].ids))


def group_windows(inputs: Sequence[MaskedInput]) -> list[list[int]]:
    """Group the indices of inputs that share a window, longest first."""
    groups: dict[int, list[int]] = {}
    for i, item in enumerate(inputs):
        groups.setdefault(id(item.ids), []).append(i)
    return sorted(groups.values(), key=lambda group: -len(inputs[group[0]].ids))


def pack(groups: Sequence[Sequence[MaskedInput]], mask_id: int | None) -> Batch:
    """Make a batch with one sequence for each group of inputs.

    groups (Sequence): The inputs of a group share their sequence, and may differ in
        which pieces they want there.
    mask_id (int | None): Replaces the masked pieces. None leaves them as they are.
    """
    firsts = [group[0] for group in groups]
    lengths = np.array([len(item.ids) for item in firsts], np.int64)
    starts = lengths.cumsum() - lengths
    ids = np.concatenate([item.ids for item in firsts])
    positions = np.arange(len(ids)) - starts.repeat(lengths)
    seconds = np.array([item.second for item in firsts]).repeat(lengths)
    wanted = [item.positions for group in groups for item in group]
    shifts = starts.repeat(list(map(len, groups))).repeat(list(map(len, wanted)))
    masked, rows = np.unique(np.concatenate(wanted) + shifts, return_inverse=True)
    counts = np.diff(masked.searchsorted(starts + lengths), prepend=0)
    targets = np.concatenate([v.ids[v.positions] for group in groups for v in group])
    if mask_id is not None:
        ids[masked] = mask_id
    types = (positions >= seconds).astype(np.int64)
    return Batch(ids, types, positions, lengths, counts, masked, rows, targets)


def pack_patches(groups: Sequence[Sequence[MaskedInput]], mask_id: int) -> Batch:
    """Make a batch of each group's window, without masks, followed by its patches."""
    sequences: list[Ints] = []
    parts, blocks = [], []
    piece = mask = 0
    for group in groups:
        ids, second = group[0][:2]
        window, kept = slice(piece, piece + len(ids)), np.arange(len(ids))
        patches = [x.patch for x in group if x.patch is not None]
        is_masked = np.zeros((len(group), len(ids)), bool)
        for row, item in zip(is_masked, group, strict=True):
            row[item.positions] = True
        sequences += [kept, *patches]
        parts.append((ids, kept >= second, kept < 0))
        whole = np.ones((1, len(ids)), bool)
        blocks.append(Block(slice(0, 0), window, slice(0, 0), 0 * kept, whole))
        piece = window.stop

        count = min(math.ceil(sum(map(len, patches)) / _BLOCK_PIECES), len(group))
        for members in np.array_split(np.arange(len(group)), count):
            places = np.concatenate([patches[i] for i in members])
            owners = (members - members[0]).repeat([len(patches[i]) for i in members])
            flags = is_masked[members[owners], places]
            parts.append((ids[places], places >= second, flags))
            sees = np.zeros((len(members), len(ids) + len(places)), bool)
            sees[:, : len(ids)] = True
            sees[owners, places] = False
            sees[owners, len(ids) + np.arange(len(places))] = True
            pieces = slice(piece, piece + len(places))
            masks = slice(mask, mask + int(flags.sum()))
            blocks.append(Block(window, pieces, masks, owners, sees))
            piece, mask = pieces.stop, masks.stop

    ids, types, flags = map(np.concatenate, zip(*parts, strict=True))
    lengths, masked = np.array(list(map(len, sequences))), np.flatnonzero(flags)
    return Batch(
        ids=np.where(flags, mask_id, ids),
        types=types.astype(np.int64),
        positions=np.concatenate(sequences),
        lengths=lengths,
        counts=np.diff(masked.searchsorted(lengths.cumsum()), prepend=0),
        masked=masked,
        rows=np.arange(len(masked)),
        targets=ids[masked],
        blocks=blocks,
    )
