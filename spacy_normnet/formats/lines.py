"""Decode a byte stream into lines, in one pass, so that pipes work too."""

import codecs
import io
import logging
import math
import re
from collections.abc import Iterator
from typing import BinaryIO

from charset_normalizer import from_bytes

from ..system.streams import reading

MAX_LINE = 10_000_000

logger = logging.getLogger(__name__)

_BLOCK = 65_536
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "utf_16_le", "utf_16_be"]
# Read as Windows-1252, other alphabets give whole words of accented letters.
_GARBLED_WORD = re.compile(r"(?!þ.$)[à-öø-ÿ]{2,}", re.IGNORECASE)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet. Unpack it, or end its name in .xlsx",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as .xlsx, CSV or plain text",
    b"\x1f\x8b": "compressed with gzip. End its name in .gz",
    b"BZh91AY&SY": "compressed with bzip2. End its name in .bz2",
    b"\xfd7zXZ": "compressed with xz. End its name in .xz",
    b"%PDF-": "a PDF. Save its text as a plain text file",
    b"PAR1\x15": "a Parquet file. End its name in .parquet",
}
_MEND = "Save it as UTF-8, or name its encoding with --encoding."


def read_lines(stream: BinaryIO, name: str, encoding: str | None) -> Iterator[str]:
    """Yield lines with their ends: LF, CRLF or CR. An encoding of None is guessed."""
    decoder: codecs.IncrementalDecoder | None = None
    number, rest, block = 0, "", b"start"
    while block:
        with reading(name):
            block = stream.read(_BLOCK) + stream.readline(MAX_LINE)
        for magic, description in _NOT_TEXT.items():
            if not (number or rest) and block.startswith(magic):
                raise ValueError(f"{name} is not text: it is {description}.")
        try:
            # ASCII reads alike in UTF-8 and Windows-1252, so the guess can wait.
            if not decoder and (encoding or not block.isascii() or b"\0" in block):
                encoding = encoding or _guess_encoding(block, name)
                "".encode(encoding)  # Refuses codecs that are not for text.
                decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(block, not block) if decoder else block.decode()
        except LookupError:
            raise ValueError(f"Unknown encoding '{encoding}' for {name}.") from None
        except UnicodeError as error:
            number += rest.count("\n") + block.count(10, 0, getattr(error, "start", 0))
            place = f"{name}, line {number + 1}"
            raise ValueError(f"{place}: this is not {encoding}. {_MEND}") from None
        text = rest + text if number or rest else text.removeprefix("\ufeff")
        lines = io.StringIO(text, newline="").readlines()
        for i, line in enumerate(lines, number + 1):
            if len(line) > MAX_LINE:
                limit = f"a line may have {MAX_LINE:,} characters at most"
                raise ValueError(f"{name}, line {i}: {limit}. Split it.")
        rest = lines.pop() if block and lines else ""
        number += len(lines)
        yield from lines


def _guess_encoding(block: bytes, name: str) -> str:
    """Ask charset-normalizer about whole characters. Valid UTF-8 beats its other answers."""
    sample, is_wide = block, 8 * block.count(0) > len(block)
    if b"\0" not in block:
        sample = next(line for line in block.splitlines() if not line.isascii())
    elif is_wide and len(block) >= _BLOCK:
        # The block may end inside a character, but none is cut after a zero byte.
        sample = block[: block.rindex(0) // 2 * 2 + 2]
    sample += bytes(-len(sample) % 4 * (b"\0" in block))
    matches = from_bytes(
        sample,
        threshold=math.inf,
        cp_isolation=_ENCODINGS if b"\0" in block else _ENCODINGS[:4],
        preemptive_behaviour=False,
    )
    best = min(
        matches, key=lambda x: (is_wide or x.encoding != "utf_8", x), default=None
    )
    if best is None or (best.encoding == "cp1252" and _is_garbled(block)):
        raise ValueError(f"{name} is neither Unicode nor Windows-1252. {_MEND}")
    if best.encoding == "cp1252":
        message = (
            "%s is read as Windows-1252: %.80r. If that is wrong, give --encoding."
        )
        logger.warning(message, name, str(best))
    return best.encoding.replace("_", "-")


def _is_garbled(block: bytes) -> bool:
    words = (
        x
        for x in re.findall(r"\w+", block.decode("cp1252", "ignore"))
        if not x.isascii()
    )
    accented = [word for word in words if any(map(str.isalpha, word))]
    return 2 * sum(bool(_GARBLED_WORD.fullmatch(x)) for x in accented) > len(accented)
