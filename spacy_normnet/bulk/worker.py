"""Run a pipeline on one batch of texts, in this process or another.

Requests and answers are bytes, so that they can be sent and journaled as they are.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..formats.docbin import docs_from_bytes, docs_to_bytes
from ..formats.rows import Texts
from ..pipeline.doc_inputs import copy_tokens, make_pair, read_pair_gap
from .columns import AddedColumns


def make_request(
    texts: Sequence[Texts], docs: Sequence[Doc], wants_docs: bool
) -> bytes:
    """Serialize a batch. `docs` has a Doc for each text of a DocBin, and is else empty."""
    request = {"texts": texts, "docs": docs_to_bytes(docs) if docs else None}
    return bytes(srsly.msgpack_dumps({**request, "wants_docs": wants_docs}))


def read_answer(answer: bytes) -> list[Any]:
    """Deserialize a batch's results: each row's Doc, or the added cells of its texts."""
    content: Any = srsly.msgpack_loads(answer)
    return list(docs_from_bytes(content) if isinstance(content, bytes) else content)


class Worker:
    """Processes serialized batches, loading its pipeline at the first."""

    def __init__(self, settings: AddedColumns) -> None:
        self._settings = settings

    @cached_property
    def _nlp(self) -> Language:
        return self._settings.load_pipeline()

    def __call__(self, request: bytes) -> bytes:
        content: Any = srsly.msgpack_loads(request)
        texts, wants_docs = content["texts"], content["wants_docs"]
        originals = (
            docs_from_bytes(content["docs"]) if content["docs"] else [None] * len(texts)
        )
        # The zone frees each batch's new words, which the vocab would otherwise keep.
        with self._nlp.memory_zone():
            docs = self._nlp.pipe(
                (
                    make_doc(self._nlp, *row)
                    for row in zip(texts, originals, strict=True)
                ),
                disable=[] if wants_docs else self._settings.idle(self._nlp),
            )
            if wants_docs:
                return bytes(srsly.msgpack_dumps(docs_to_bytes(docs)))
            return bytes(srsly.msgpack_dumps(list(map(self._describe, docs, texts))))

    def _describe(self, doc: Doc, texts: Texts) -> list[list[Any]]:
        parts = self._settings.describe(doc, len(texts) == 2)
        return [
            [None, *cells[1:]] if text is None else cells
            for text, cells in zip(texts, parts, strict=True)
        ]


def run_here(settings: AddedColumns, requests: Iterable[bytes]) -> Iterator[bytes]:
    yield from map(Worker(settings), requests)


def make_doc(nlp: Language, texts: Texts, original: Doc | None) -> Doc:
    """Make an unannotated Doc from a row's texts, or from its stored Doc.

    A stored Doc keeps its tokens, span groups and user data, but is parsed anew: its
    own annotation may follow a scheme that gives no noun chunks.
    """
    if original is None:
        first, *rest = (text or "" for text in texts)
        return make_pair(nlp, first, *rest) if rest else nlp.make_doc(first)
    doc = copy_tokens(nlp.vocab, original)
    doc.user_data.update(original.user_data)
    if (gap := read_pair_gap(doc)) is not None:
        for token in doc:
            if token.idx == gap[1]:
                token.is_sent_start = True
    for key, group in original.spans.items():
        doc.spans[key] = [
            Span(doc, span.start, span.end, span.label_) for span in group
        ]
    return doc
