"""`Pipe.pipe`, for components that work on whole batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from spacy.tokens import Doc
from spacy.util import minibatch


def annotate_in_batches(
    component: Any,
    annotate: Callable[[Sequence[Doc]], None],
    stream: Iterable[Doc],
    size: int,
) -> Iterator[Doc]:
    for docs in minibatch(stream, size=size):
        try:
            annotate(docs)
        except Exception as error:
            component.get_error_handler()(component.name, component, docs, error)
        else:
            yield from docs
