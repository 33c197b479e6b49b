"""Decode a byte stream into lines, in one pass, so that pipes work too."""

import codecs
import io
import logging
from collections.abc import Iterator
from typing import BinaryIO

from ..system.streams import reading

MAX_LINE = 10_000_000

_BLOCK = 65_536
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Each further code page makes a wrong guess likelier.
_WINDOWS = ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1256"]
_WINDOWS += ["cp932", "cp949", "gb18030"]
# The confidence that a rarer code page needs. A few accents pass for any of them.
_SURE = 0.2
_MEND = "Save it as UTF-8, or name its encoding with --encoding."


class Lines:
    """The lines of a stream, with their ends: LF, CRLF or CR.

    encoding (str | None): None is detected, at the first block that is not plain ASCII.
    """

    def __init__(self, stream: BinaryIO, name: str, encoding: str | None) -> None:
        self._stream, self._name = stream, name
        self.encoding = encoding

    def __iter__(self) -> Iterator[str]:
        name = self._name
        decoder: codecs.IncrementalDecoder | None = None
        number, rest, block = 0, "", b"start"
        while block:
            with reading(name):
                block = self._stream.read(_BLOCK) + self._stream.readline(MAX_LINE)
                if 0 in block:  # A line of UTF-16 or UTF-32 may end within a character.
                    block += self._stream.read(-len(block) % 4)
            try:
                if not decoder and (self.encoding or not block.isascii() or 0 in block):
                    self.encoding = self.encoding or _detect(block, name)
                    "".encode(self.encoding)  # Refuses codecs that are not for text.
                    decoder = codecs.getincrementaldecoder(self.encoding)()
                text = decoder.decode(block, not block) if decoder else block.decode()
            except LookupError:
                raise ValueError(
                    f"Unknown encoding '{self.encoding}' for {name}."
                ) from None
            except UnicodeError as error:
                number += rest.count("\n") + block.count(
                    10, 0, getattr(error, "start", 0)
                )
                place = f"{name}, line {number + 1}"
                raise ValueError(
                    f"{place}: this is not {self.encoding}. {_MEND}"
                ) from None
            text = rest + text if number or rest else text.removeprefix("\ufeff")
            lines = io.StringIO(text, newline="").readlines()
            for i, line in enumerate(lines, number + 1):
                if len(line) > MAX_LINE:
                    limit = f"a line may have {MAX_LINE:,} characters at most"
                    raise ValueError(f"{name}, line {i}: {limit}. Split it.")
            rest = lines.pop() if block and lines else ""
            number += len(lines)
            yield from lines


def read_lines(stream: BinaryIO, name: str, encoding: str | None) -> Iterator[str]:
    return iter(Lines(stream, name, encoding))


def _detect(block: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(
        block,
        max_bytes=len(block),
        include_encodings=_UNICODE + _WINDOWS,
        no_match_encoding=None,
    )
    if (encoding := found["encoding"]) is None:
        raise ValueError(
            f"{name} is not text in a usual encoding; its type is {found['mime_type']}. If "
            "it is packed, a spreadsheet or Parquet, end its name in .gz, .bz2, .xz, .xlsx "
            f"or .parquet. Otherwise: {_MEND}"
        )
    if not encoding.lower().startswith("utf"):
        if encoding != "Windows-1252" and found["confidence"] < _SURE:
            raise ValueError(
                f"{name} has too little text to tell its encoding. {_MEND}"
            )
        line = next((x for x in block.splitlines() if not x.isascii()), b"")
        message = "%s is read as %s: %.80r. If that is wrong, give --encoding."
        shown = line.decode(encoding, "replace")
        logging.getLogger(__name__).warning(message, name, encoding, shown)
    return encoding
