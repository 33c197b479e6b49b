"""Cut a text, or a pair of texts, into the inputs of a sentence encoder."""

import math
from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.vectors import to_unit_rows
from .batches import MaskedInput, PieceTokenizer

Text = str | tuple[str, str]


class SentenceSettings(NamedTuple):
    """What a model's sentence-transformers files say. A plain encoder gets the defaults.

    pooling (str): One of `sentence_settings.POOLINGS`.
    prompt (str): Goes before each text.
    max_length (int | None): The most pieces in one input. None is the model's limit.
    pools_prompt (bool): Whether the prompt's pieces count in the pooling.
    """

    pooling: str = "mean"
    prompt: str = ""
    max_length: int | None = None
    pools_prompt: bool = True


class WindowCutter:
    """Cuts texts into equal windows that fit a model. Each window starts with the prompt.

    Of a pair, the longer text is cut. The other is in every window, and is truncated if it
    would take over half of one.

    length (int): The most pieces in one window.
    """

    def __init__(
        self, pieces: PieceTokenizer, settings: SentenceSettings, length: int
    ) -> None:
        self.pieces, self.settings, self.length = pieces, settings, length
        self._prompt_size = len(pieces.encode(settings.prompt.rstrip())[0])
        self._room = length - len(pieces.prefix + pieces.suffix) - self._prompt_size

    def embed(
        self, texts: Sequence[Text], pool: Callable[[Sequence[MaskedInput]], NDArray]
    ) -> NDArray[np.float32]:
        """Return each text's unit vector, as the mean direction of its windows.

        pool (Callable): Maps windows, the longest first, to [windows, width] vectors.
        """
        windows = [(i, x) for i, some in enumerate(self.cut(texts)) for x in some]
        windows.sort(key=lambda window: -len(window[1].ids))
        owners, inputs = zip(*windows, strict=True)
        vectors = to_unit_rows(pool(inputs))
        sums = np.zeros((len(texts), vectors.shape[1]), np.float32)
        np.add.at(sums, list(owners), vectors)
        return to_unit_rows(sums)

    def cut(
        self, texts: Sequence[Text], truncate: bool = False
    ) -> list[list[MaskedInput]]:
        """Return each text's windows, which mark the pieces to pool.

        truncate (bool): Make only one window, from as much of a text's start as fits.
        """
        parts = [[x] if isinstance(x, str) else list(x) for x in texts]
        for some in parts:
            some[0] = self.settings.prompt + some[0]
        encoded = (ids for ids, _ in self.pieces.encode_batch(list(chain(*parts))))
        return [self._frame(list(islice(encoded, len(x))), truncate) for x in parts]

    def _frame(self, texts: list[list[int]], truncate: bool) -> list[MaskedInput]:
        """Return the windows for the piece ids of a text, or of the two texts of a pair."""
        pieces, settings, (ids, *others) = self.pieces, self.settings, texts
        start, body = pieces.prefix + ids[: self._prompt_size], ids[self._prompt_size :]
        second, separator = (others[0], pieces.separator) if others else ([], [])
        room = self._room - len(separator)
        is_second_cut = len(second) > len(body)
        long, short = (second, body) if is_second_cut else (body, second)
        short = short[: max(0, room // 2)]
        room = max(1, room - len(short))
        count = 1 if truncate else math.ceil(len(long) / room)
        windows = []
        for part in np.array_split(long, count) if count > 1 else [long[:room]]:
            left, right = (short, part) if is_second_cut else (part, short)
            # Without special pieces, an empty text would be no input at all.
            ids = [*start, *left, *separator, *right, *pieces.suffix] or [0]
            pooled = np.arange(1 if settings.pooling == "cls" else len(ids))
            if self._prompt_size and not settings.pools_prompt:
                pooled = pooled[min(len(start), len(pooled) - 1) :]
            typed = (
                len(right) + len(pieces.suffix) if others and pieces.has_types else 0
            )
            windows.append(
                MaskedInput(np.array(ids, np.int64), len(ids) - typed, pooled)
            )
        return windows
