"""Open an input, which is a file, a compressed file or standard input, and limit its size.

`read_ahead` keeps the source of any stream busy.
"""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

MAX_BYTES = 1024**3
# No real text compresses by a factor of 50, so a compressed file below this size must meet
# that limit too. This stops decompression bombs.
SMALL_BYTES = 20 * 1024**2
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)
COMPRESSIONS: dict[str, Callable[[Any, str], Any]] = {
    # gzip.open would store the time, and the name of the temporary file.
    ".gz": lambda stream, mode: gzip.GzipFile("", mode, 6, stream, mtime=0),
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def inner_suffix(path: Path) -> str:
    """Get the suffix that tells the format: ".csv" for "A.CSV.gz"."""
    is_compressed = path.suffix.lower() in COMPRESSIONS
    return (Path(path.stem) if is_compressed else path).suffix.lower()


def show_path(path: Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextmanager
def open_input(path: Path, in_memory: bool = False) -> Iterator[io.BufferedReader]:
    """Open a file, decompressing it if its suffix says so. "-" is standard input.

    in_memory (bool): Refuse, before any parsing, a content too large to hold.
    """
    name = show_path(path)
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if str(path) == "-" else None
        stream = stream or stack.enter_context(path.open("rb"))
        can_rewind = str(path) != "-" and path.is_file()
        if decompress := COMPRESSIONS.get(path.suffix.lower()):
            stream = stack.enter_context(decompress(stream, "rb"))
            in_memory |= can_rewind and path.stat().st_size < SMALL_BYTES
        with reading(name):
            if in_memory:
                if not can_rewind:
                    stream = io.BytesIO(stream.read(MAX_BYTES + 1))
                stream.seek(MAX_BYTES)  # Decompresses up to there, and keeps nothing.
                check_uncompressed_size(MAX_BYTES + len(stream.read(1)), name)
                stream.seek(0)
            stream = io.BufferedReader(stream)
            stream.peek()  # So that the callers' own peeks cannot fail.
        yield stream


def check_uncompressed_size(size: int, name: str) -> None:
    """Refuse a file that has more than `MAX_BYTES` once it is decompressed."""
    if size > MAX_BYTES:
        raise ValueError(
            f"{name} holds more than 1 GB, the limit for a file that is read into "
            "memory or compressed this small. Split it."
        )


@contextmanager
def reading(name: str, *more: type[Exception]) -> Iterator[None]:
    """Name the file in errors of reading and decompressing, and in those of `more`."""
    errors: tuple[type[Exception], ...] = (*_READ_ERRORS, *more)
    try:
        yield
    except errors as error:
        raise ValueError(
            f"Cannot read {name}, which may be damaged, or not what its name says: {error}"
        ) from error


def read_ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """Yield each item once `count` later ones have been taken, so that their work overlaps.

    If the source fails, the items that it has given are yielded first.
    """
    taken: deque[T] = deque()
    try:
        for item in items:
            taken.append(item)
            if len(taken) > count:
                yield taken.popleft()
    except Exception:
        yield from taken
        raise
    yield from taken
