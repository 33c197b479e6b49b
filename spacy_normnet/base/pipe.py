"""What the components share: working on whole batches, and saving to bytes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import srsly
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import minibatch

from ..files import capture_folder, replay_folder


class BatchPipe(Pipe):
    """A subclass has `_annotate`, which takes a batch of docs."""

    name: str

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Process docs in order, `batch_size` of them together."""
        for docs in minibatch(stream, size=batch_size):
            try:
                self._annotate(docs)
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def _annotate(self, docs: Sequence[Doc]) -> None:
        raise NotImplementedError


class FolderPipe(BatchPipe):
    """Its bytes are the files that its `to_disk` writes."""

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return bytes(srsly.msgpack_dumps(capture_folder(self.to_disk)))  # type: ignore[attr-defined]

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        files: Any = srsly.msgpack_loads(bytes_data)
        replay_folder(files, self.from_disk)  # type: ignore[attr-defined]
        return self
