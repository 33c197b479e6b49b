"""A journal of finished batches, from which an interrupted run resumes.

An entry is a digest of the settings and the request, the answer's length and CRC,
and the answer. Since entries are found by content, a changed input or setting is
not served stale answers: the journal is simply cut off there.
"""

import logging
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from ..system.files import beside, locked

FORMAT_VERSION = 1

_ENTRY = struct.Struct("<16sQI")

# Answers a stream of requests, in order.
Backend = Callable[[Iterable[bytes]], Iterator[bytes]]


class Journal:
    def __init__(self, file: BinaryIO, fingerprint: str) -> None:
        self._file = file
        self._salt = f"{FORMAT_VERSION} {fingerprint}".encode(
            "utf-8", "backslashreplace"
        )

    def answers(self, requests: Iterable[bytes], backend: Backend) -> Iterator[bytes]:
        """Yield the journal's results while they match, then compute and record the rest."""
        remaining = iter(requests)
        for i, request in enumerate(remaining):
            answer = self._read(self._digest(request))
            if answer is None:
                yield from self._record(chain([request], remaining), backend)
                return
            if i == 0:
                logging.getLogger(__name__).warning("Resuming an interrupted run.")
            yield answer

    def _read(self, digest: bytes) -> bytes | None:
        start = self._file.tell()
        header = self._file.read(_ENTRY.size)
        if len(header) == _ENTRY.size and header.startswith(digest):
            _, size, checksum = _ENTRY.unpack(header)
            answer = self._file.read(size)
            if len(answer) == size and zlib.crc32(answer) == checksum:
                return answer
        self._file.seek(start)
        return None

    def _record(self, requests: Iterable[bytes], backend: Backend) -> Iterator[bytes]:
        digests: deque[bytes] = deque()

        def noted() -> Iterator[bytes]:
            for request in requests:
                digests.append(self._digest(request))
                yield request

        for answer in backend(noted()):
            # Cut only now, so that a rerun with a mistyped flag destroys nothing.
            self._file.truncate()
            self._file.write(
                _ENTRY.pack(digests.popleft(), len(answer), zlib.crc32(answer))
            )
            self._file.write(answer)
            self._file.flush()
            yield answer

    def _digest(self, request: bytes) -> bytes:
        return blake2b(self._salt + request, digest_size=16).digest()


@contextmanager
def open_journal(output: Path, fingerprint: str) -> Iterator[Journal]:
    """Open the journal beside the output, and delete it when the block succeeds."""
    path = beside(output, "resume")
    with locked(path, output):
        path.touch()
        is_done = False
        try:
            with path.open("r+b") as file:
                yield Journal(file, fingerprint)
            is_done = True
        finally:
            if is_done or path.stat().st_size == 0:
                path.unlink()
