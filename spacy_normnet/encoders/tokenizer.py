"""Splitting text into word pieces, with their character offsets."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ..text.edits import Range

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast


Ints = NDArray[np.int64]


class PieceTokenizer:
    """Splits text into one model's word pieces.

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

    def encode(self, text: str, shift: int = 0) -> tuple[list[int], list[Range]]:
        """Split text into piece ids, without special tokens, and their offsets."""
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
