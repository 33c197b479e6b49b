"""Add training examples whose aspect is a noun that the text gives no opinion on."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ...phrases.rules import replace_noun
from ...phrases.span_getters import get_noun_chunks
from ...pipeline.doc_inputs import make_aspect, read_aspect
from ...pipeline.pipe import run_components
from ...text.edits import Range
from ..corpus import Reader, up_to_normnet


@registry.readers("spacy-normnet.Bystanders.v1")
def make_bystanders(
    corpus: Reader, label: str = "neutral", share: float = 0.17
) -> Reader:
    """Add examples to a corpus of aspects, in which every judged aspect must be marked.

    In "We had great wine at the bar", the bar is a bystander: a noun without adjectives,
    after a preposition, that is no aspect. It teaches that praise is not for all nouns.
    corpus (Reader): Such as `spacy-normnet.Corpus.v1`.
    label (str): What bystanders are labelled.
    share (float): The most to add, as a share of the corpus.
    """
    if share < 0:
        raise ValueError(f"The share of bystanders cannot be negative, as {share} is.")

    def read(nlp: Language) -> Iterator[Example]:
        aspects: dict[str, list[Range]] = defaultdict(list)
        labels: set[str] = set()
        for example in corpus(nlp):
            if (aspect := read_aspect(example.reference)) is None:
                raise ValueError(
                    f"Bystanders need examples with aspects, but {example.text!r:.40} has "
                    "none. Read other data with 'spacy-normnet.Corpus.v1' alone."
                )
            aspects[example.text].append(aspect)
            labels.update(example.reference.cats)
            yield example
        if labels and label not in labels:
            raise ValueError(
                f"Bystanders are to be labelled '{label}', but the corpus has "
                f"{sorted(labels)}. Set `label` to the one that means no opinion."
            )
        docs = run_components(up_to_normnet(nlp)[:-1], map(nlp.make_doc, aspects))
        found = [(doc.text, x) for doc in docs for x in _find(doc, aspects[doc.text])]
        count = min(len(found), round(share * sum(map(len, aspects.values()))))
        for text, place in random.Random(0).sample(found, count):
            reference = make_aspect(nlp, text, *place)
            reference.cats = {name: float(name == label) for name in sorted(labels)}
            yield Example(make_aspect(nlp, text, *place), reference)

    return read


def _find(doc: Doc, aspects: Sequence[Range]) -> Iterator[Range]:
    for chunk in get_noun_chunks(doc):
        if (
            chunk.root.dep_ in ("pobj", "obl")
            and not any(token.pos_ in ("ADJ", "ADV") for token in chunk)
            and not any(a < chunk.end_char and chunk.start_char < b for a, b in aspects)
            and (noun := replace_noun(chunk)) is not None
        ):
            yield noun.span.start_char, noun.span.end_char
