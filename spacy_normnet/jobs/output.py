"""Where a command's rows go, and the columns that `normalize` adds to them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..files import replacing_file

# The normalized text and its slots, for the text and for the second of a pair.
ADDED_COLUMNS = (("normalized_text", "slots"), ("normalized_pair", "pair_slots"))


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """None is standard output."""
    if path is None:
        stream = sys.stdout.buffer
        yield stream
        stream.flush()
    else:
        with replacing_file(path) as stream:
            yield stream
