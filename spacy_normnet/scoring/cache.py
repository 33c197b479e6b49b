"""A cache of scores on disk, shared between runs and processes.

It is an SQLite database, whose transactions survive a kill at any moment. A row
holds the digest of a model and a masked input, and that input's loss; no text.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path

import numpy as np

from ..encoders.batches import Variant
from .runner import Floats

FORMAT_VERSION = 1

_FILE = f"scores-v{FORMAT_VERSION}.sqlite"
_WAIT_SECONDS = 600
_KEYS_PER_QUERY = 500


class ScoreCache:
    """Keeps the loss of each masked input for one model.

    folder (Path): Where the database lies.
    model (str): Identifies all that a loss depends on besides the input.
    """

    def __init__(self, folder: Path, model: str) -> None:
        self._path = folder / _FILE
        self._salt = sha256(model.encode()).digest()

    def get_or_compute(
        self,
        variants: Sequence[Variant],
        compute: Callable[[Sequence[Variant]], Floats],
    ) -> Floats:
        keys = [self._key(variant) for variant in variants]
        known: dict[bytes, float] = {}
        with self._transaction() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                marks = ",".join("?" * len(some))
                known.update(
                    database.execute(
                        f"SELECT key, loss FROM losses WHERE key IN ({marks})", some
                    )
                )
        missing = {k: v for k, v in zip(keys, variants, strict=True) if k not in known}
        if missing:
            new = dict(
                zip(missing, compute(list(missing.values())).tolist(), strict=True)
            )
            with self._transaction() as database:
                database.executemany(
                    "INSERT OR IGNORE INTO losses VALUES (?, ?)", new.items()
                )
            known.update(new)
        return np.array([known[key] for key in keys])

    def _key(self, variant: Variant) -> bytes:
        sizes = np.array([len(variant.ids), variant.second])
        # No position is negative, so a score from a shared pass never has an exact one's key.
        joint = [] if variant.joint is None else [np.array([-1]), variant.joint]
        parts = [sizes, variant.ids, variant.positions, *joint]
        numbers = np.concatenate(parts).astype("<i4")
        return sha256(self._salt + numbers.tobytes()).digest()[:16]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        # A connection must not cross a fork, so none is kept open.
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with (
                closing(sqlite3.connect(self._path, _WAIT_SECONDS)) as database,
                database,
            ):
                database.execute(
                    "CREATE TABLE IF NOT EXISTS losses "
                    "(key BLOB PRIMARY KEY, loss REAL NOT NULL) WITHOUT ROWID"
                )
                yield database
        except sqlite3.Error as error:
            raise OSError(
                f"Cannot use the score cache '{self._path}': {error}. If it is damaged, "
                "delete it; it only saves time."
            ) from error
