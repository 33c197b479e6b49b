"""Read and write spaCy's DocBin, which cannot stream: a file is held in memory whole."""

import zlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from ..system.streams import MAX_BYTES, SMALL_BYTES, check_unpacked_size, reading
from ..system.versions import check_version
from .delimited import note_guards, undo_guards
from .jsonl import parse_json, to_json
from .rows import Row

if TYPE_CHECKING:
    from spacy.tokens import Doc

FORMAT_VERSION = 1

# Where a doc keeps the other columns of the row that it was made from.
_COLUMNS = "normnet_columns"


def read_docbin(stream: BinaryIO, name: str) -> Iterator[Row]:
    with reading(name):
        data = stream.read()
        if len(data) < SMALL_BYTES:  # A DocBin is packed with zlib.
            check_unpacked_size(
                len(zlib.decompressobj().decompress(data, MAX_BYTES + 1)), name
            )
    with reading(name, Exception):
        for number, doc in enumerate(docs_from_bytes(data), 1):
            values = read_columns(doc)
            if doc.cats:
                values.setdefault("cats", doc.cats)
            yield Row(f"{name}, doc {number}", values, doc)


def keep_columns(doc: "Doc", row: Row) -> None:
    # msgpack, which stores user data, takes no dates and no very large numbers.
    stored = {"version": FORMAT_VERSION, "json": to_json(row.values)}
    doc.user_data[_COLUMNS] = stored | note_guards(row.values)


def read_columns(doc: "Doc") -> dict[str, Any]:
    """Read the columns that `keep_columns` stored, or else the Doc's text."""
    if (stored := doc.user_data.get(_COLUMNS)) is None:
        return {"text": doc.text}
    check_version(stored["version"], FORMAT_VERSION, "Doc's source row")
    return undo_guards(parse_json(stored["json"].decode(), "The Doc's row"), stored)


def docs_to_bytes(docs: Iterable["Doc"]) -> bytes:
    from spacy.tokens import DocBin

    return bytes(DocBin(store_user_data=True, docs=docs).to_bytes())


def docs_from_bytes(data: bytes) -> Iterator["Doc"]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    return DocBin(store_user_data=True).from_bytes(data).get_docs(Vocab())
