"""From passages to model inputs: word pieces, windows, and where the phrases are."""

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from .passage import Passage, Range
from .windows import cut_windows

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

Ints = NDArray[np.int64]


class Variant(NamedTuple):
    """One window of a passage, seen from one phrase.

    ids (Ints): The window with its special tokens, unmasked. All variants of a
        window share this array.
    second (int): Where token type 1 begins; `len(ids)` if it does not.
    positions (Ints): The phrase's pieces, ascending.
    """

    ids: Ints
    second: int
    positions: Ints


class PieceTokenizer:
    """Splits passages into variants for one model.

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
        self._reserved = set(tokenizer.all_special_ids) - {self._unknown}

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

    def phrases(self, passage: Passage) -> list[list[Variant]]:
        """Give each phrase a variant for every window that holds it.

        An occurrence without pieces, or too long for a window, is left out.
        """
        if not passage.phrases:
            return []
        ids, offsets, split = self._encode_passage(passage)
        starts = [start for start, _ in offsets]
        ends = [end for _, end in offsets]
        occurrences = [
            (phrase, bisect_right(ends, start), bisect_left(starts, end))
            for phrase, ranges in enumerate(passage.phrases)
            for start, end in ranges
        ]
        size = self._window - len(self.prefix) - len(self.suffix)
        cuts = [bisect_right(ends, start) for start in passage.sentence_starts]
        if split is not None:
            size -= len(self.separator)
            cuts.append(split)
        windows = cut_windows(len(ids), size, cuts, (o[1:] for o in occurrences))

        window_starts = [start for start, _ in windows]
        found: dict[int, dict[int, set[int]]] = {}
        for phrase, start, end in occurrences:
            i = bisect_right(window_starts, start) - 1
            is_wanted = passage.only is None or phrase in passage.only
            if is_wanted and start < end <= windows[i][1]:
                pieces = found.setdefault(i, {}).setdefault(phrase, set())
                pieces.update(range(start, end))

        variants: list[list[Variant]] = [[] for _ in passage.phrases]
        for i, phrases in found.items():
            start, end = windows[i]
            middle = split if split is not None and start < split < end else end
            separator = self.separator if middle < end else []
            first = [*self.prefix, *ids[start:middle], *separator]
            window = np.array([*first, *ids[middle:end], *self.suffix], dtype=np.int64)
            second = len(first) if middle < end and self.has_types else len(window)
            shift = len(self.prefix) - start
            for phrase, pieces in phrases.items():
                positions = [
                    piece + shift + (len(separator) if piece >= middle else 0)
                    for piece in sorted(pieces)
                ]
                variants[phrase].append(
                    Variant(window, second, np.array(positions, np.int64))
                )
        return variants

    def _encode_passage(
        self, passage: Passage
    ) -> tuple[list[int], list[Range], int | None]:
        if passage.pair_gap is None:
            return (*self.encode(passage.text, 0), None)
        first_end, second_start = passage.pair_gap
        ids, offsets = self.encode(passage.text[:first_end], 0)
        more_ids, more_offsets = self.encode(passage.text[second_start:], second_start)
        return ids + more_ids, offsets + more_offsets, len(ids)

    def encode(self, text: str, shift: int = 0) -> tuple[list[int], list[Range]]:
        """RETURNS (tuple): The pieces, without special tokens, and their offsets."""
        encoding = self._backend.encode(text, add_special_tokens=False)
        ids: list[int] = []
        offsets: list[Range] = []
        for piece, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            if piece not in self._reserved:
                ids.append(piece)
                offsets.append((start + shift, end + shift))
                continue
            # SentencePiece vocabularies hold "<mask>" and "<s>" as ordinary entries,
            # so they match even with special tokens switched off. Spell them out.
            for i in range(start, end):
                letter = self._backend.token_to_id(text[i])
                ids.append(self._unknown if letter is None else letter)
                offsets.append((i + shift, i + shift + 1))
        return ids, offsets
