"""Decoding a byte stream into lines, in one pass, so that pipes work too."""

import codecs
import io
import logging
import re
from collections.abc import Iterator

MAX_LINE = 10_000_000

logger = logging.getLogger(__name__)

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a spreadsheet. Unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as CSV or plain text",
    b"\x1f\x8b": "compressed with gzip. Unpack it, or pipe it through zcat",
    b"%PDF-": "a PDF. Save its text as a plain text file",
    b"PAR1\x15": "a Parquet file. Give it as a file whose name ends in .parquet",
}
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_lines(
    stream: io.BufferedReader, name: str, encoding: str | None
) -> Iterator[str]:
    """Yield lines with their ends, which may be LF, CRLF or CR.

    encoding (str | None): If None, it is taken from a byte-order mark or the zero
        bytes of UTF-16. Failing that, the first line beyond ASCII decides between
        UTF-8 and Windows-1252.
    """
    head = stream.peek(512)[:512]
    for magic, description in _NOT_TEXT.items():
        if head.startswith(magic):
            raise ValueError(f"{name} is not text: it is {description}.")
    known = encoding or _detect(head)
    try:
        text = io.TextIOWrapper(stream, known or "utf-8", "surrogateescape", newline="")
    except LookupError:
        raise ValueError(
            f"Unknown encoding '{encoding}'. Try utf-8 or cp1252."
        ) from None
    number = 0
    is_legacy: bool | None = None
    try:
        while line := text.readline(MAX_LINE + 1):
            number += 1
            place = f"{name}, line {number}"
            if len(line) > MAX_LINE:
                raise ValueError(
                    f"{place}: a line may have {MAX_LINE:,} characters at most."
                )
            if not line.isascii():
                undecoded = _UNDECODED.search(line) is not None
                if is_legacy is None:
                    is_legacy = undecoded and not known
                    if is_legacy:
                        logger.warning(
                            "%s is not UTF-8, so it is read as Windows-1252. If that is "
                            "wrong, give --encoding.",
                            name,
                        )
                if undecoded != is_legacy:
                    raise _undecodable(place, known)
                if is_legacy:
                    line = line.encode("utf-8", "surrogateescape").decode("cp1252")
            yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise _undecodable(f"{name}, from line {max(number, 1)}", known) from None


def _detect(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if head[high::2].count(0) > max(len(head) // 8, 4 * head[low::2].count(0), 1):
            return encoding
    return None


def _undecodable(place: str, encoding: str | None) -> ValueError:
    expected = encoding or "all UTF-8 or all Windows-1252"
    return ValueError(
        f"{place}: the file's encoding is not {expected}. Save it as UTF-8, or name "
        "its encoding with --encoding."
    )
