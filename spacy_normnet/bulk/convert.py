"""Turning a labelled file into docs for `spacy train`."""

import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ..data.labelled import LabelledRow, to_input
from ..data.labelled_files import Columns, label_rows, read_rows
from ..formats.bio import TaggedSentence
from ..formats.multilexnorm import Post, read_annotated
from ..formats.rows import check_size
from ..system.streams import inner_suffix, show_path
from ..text.inputs import TextInput

if TYPE_CHECKING:
    from spacy.tokens import Doc

DEV_SHARE = 0.1

T = TypeVar("T")


def read_docs(
    path: Path, columns: Columns, lang: str, encoding: str | None
) -> list["Doc"]:
    if inner_suffix(path) == ".norm":
        return make_posts(read_annotated(path, encoding), lang)
    rows = read_rows(path, columns, encoding)
    if tagged := [row.tagged for row in rows if row.tagged]:
        return list(make_tagged_docs(tagged, lang))
    examples = label_rows(rows, show_path(path), columns)
    labels = columns.labels or sorted({example.label for example in examples})
    return list(make_docs(examples, labels, lang))


def split_off_dev(
    examples: Sequence[T], read: Callable[[T], TextInput]
) -> tuple[list[T], list[T]]:
    """Hold out a fixed random tenth of the texts. All aspects of a text stay together."""
    keys = [_texts(read(example)) for example in examples]
    texts = list(dict.fromkeys(keys))
    if len(texts) < 2:
        raise ValueError("One text cannot be split into a training and a dev part.")
    dev = set(random.Random(0).sample(texts, max(1, round(DEV_SHARE * len(texts)))))
    return (
        [x for x, key in zip(examples, keys, strict=True) if key not in dev],
        [x for x, key in zip(examples, keys, strict=True) if key in dev],
    )


def make_docs(
    examples: Sequence[LabelledRow], labels: Sequence[str], lang: str
) -> Iterator["Doc"]:
    import spacy

    from ..formats.docbin import keep_columns
    from ..pipeline.doc_inputs import make_input

    nlp = spacy.blank(lang)
    for example in examples:
        doc = make_input(nlp, to_input(example))
        doc.cats = example.values or {x: float(x == example.label) for x in labels}
        keep_columns(doc, example.row)
        yield doc


def make_posts(posts: Sequence[Post], lang: str) -> list["Doc"]:
    import spacy

    from ..lexnorm.evaluation import make_post

    vocab = spacy.blank(lang).vocab
    return [make_post(vocab, post) for post in posts]


def make_tagged_docs(sentences: Sequence[TaggedSentence], lang: str) -> Iterator["Doc"]:
    import spacy
    from spacy.tokens import Span

    from ..lexnorm.evaluation import make_post

    vocab = spacy.blank(lang).vocab
    intents = sorted({x.intent for x in sentences if x.intent is not None})
    for sentence in sentences:
        check_size(tuple(sentence.words), sentence.place)
        doc = make_post(vocab, Post(sentence.words, None))
        doc.set_ents([Span(doc, *span) for span in sentence.spans])
        if sentence.intent is not None:
            doc.cats = {intent: float(intent == sentence.intent) for intent in intents}
        yield doc


def _texts(item: TextInput) -> Hashable:
    return item.text.strip().casefold(), (item.pair or "").strip().casefold()
