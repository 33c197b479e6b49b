"""The score cache: each masked input's loss, under a digest that holds no text."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np

from ..encoders.batches import Variant
from ..system.cache import DiskCache
from .runner import Floats

FORMAT_VERSION = 1


class ScoreCache:
    """Keeps the loss of each masked input for one model.

    folder (Path): Where the database lies.
    model (str): Identifies all that a loss depends on besides the input.
    """

    def __init__(self, folder: Path, model: str) -> None:
        self._disk = DiskCache(folder / f"scores-v{FORMAT_VERSION}.sqlite", "losses")
        self._salt = sha256(model.encode()).digest()

    def get_or_compute(
        self,
        variants: Sequence[Variant],
        compute: Callable[[Sequence[Variant]], Floats],
    ) -> Floats:
        keys = list(map(self._key, variants))
        inputs = dict(zip(keys, variants, strict=True))
        known = self._disk.get_or_compute(inputs, lambda new: compute(new).tolist())
        return np.array([known[key] for key in keys])

    def _key(self, variant: Variant) -> bytes:
        sizes = np.array([len(variant.ids), variant.second])
        # No position is negative, so a patch never has an exact score's key. Stored
        # caches use -1 for another kind of approximate score.
        patch = [] if variant.patch is None else [np.array([-2]), variant.patch]
        parts = [sizes, variant.ids, variant.positions, *patch]
        numbers = np.concatenate(parts).astype("<i4")
        return sha256(self._salt + numbers.tobytes()).digest()[:16]
