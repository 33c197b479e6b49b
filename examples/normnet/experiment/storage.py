"""Files that are either whole or absent, since their presence marks work as done."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc, DocBin

from spacy_normnet.files import replacing_file


def write_json(path: Path, value: Any) -> None:
    _write(path, f"{json.dumps(value, indent=1)}\n".encode())


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_docs(path: Path, docs: Iterable[Doc]) -> None:
    _write(path, DocBin(docs=docs, store_user_data=True).to_bytes())


def read_docs(path: Path) -> list[Doc]:
    return list(DocBin().from_disk(path).get_docs(spacy.blank("en").vocab))


def _write(path: Path, content: bytes) -> None:
    with replacing_file(path) as stream:
        stream.write(content)
