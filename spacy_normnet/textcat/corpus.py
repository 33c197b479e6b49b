"""Corpus readers for `spacy train`, and what the augmenters share.

`Corpus.v1` keeps pairs and aspects, and caches normnet's scores. `Bystanders.v1` adds
synthetic neutral aspects to another corpus. Neither is a method of the paper.
"""

import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Corpus, Example
from spacy.util import registry

from ..base.doc_inputs import (
    copy_tokens,
    make_aspect,
    make_input,
    read_aspect,
    read_input,
)
from ..base.edits import Range
from ..base.inputs import TextInput
from ..base.pipe import run_components
from ..component.architectures import get_scorer
from ..component.normnet import NormNet
from ..component.phrases.parsing import find_bystanders

Reader = Callable[[Language], Iterable[Example]]
Augmenter = Callable[[Language, Example], Iterable[Example]]


@registry.readers("spacy-normnet.Corpus.v1")
def make_corpus(
    path: Path | None,
    limit: int = 0,
    augmenter: Augmenter | None = None,
    cache: str | None = None,
    gold_tokens: bool = False,
) -> Reader:
    """Read `.spacy` files, as `spacy.Corpus.v1` does.

    path (Path | None): A file, or a folder of them.
    limit (int): The most docs to read; 0 is all.
    augmenter (Augmenter | None): Makes examples from each example.
    cache (str | None): The score cache of a normnet that has none of its own. None
        is a temporary one. It is not saved with the pipeline's model.
    gold_tokens (bool): Keep the stored tokens, where the tokenizer would make others.
    """

    def read(nlp: Language) -> Iterator[Example]:
        if path is None or not Path(path).exists():
            raise ValueError(
                f"There is no corpus at '{path}'. Give --paths.train and --paths.dev."
            )
        for _, x in nlp.components:
            if isinstance(x, NormNet) and (scorer := get_scorer(x.model)).cache is None:
                scorer.use_cache(cache or _temporary_cache().name)
        for bare in Corpus(path, limit=limit)(nlp):
            predicted = make_input(nlp, item := read_input(bare.reference))
            if gold_tokens and item.pair is None and item.aspect is None:
                predicted = copy_tokens(nlp.vocab, bare.reference)
            example = Example(predicted, bare.reference)
            yield from [example] if augmenter is None else augmenter(nlp, example)

    return read


def replace_input(nlp: Language, example: Example, item: TextInput) -> Example:
    """Make an example with the same label and another input."""
    reference = make_input(nlp, item)
    reference.cats = dict(example.reference.cats)
    return Example(make_input(nlp, item), reference)


def up_to_normnet(nlp: Language) -> list[Callable[[Doc], Doc]]:
    """List the components up to and including normnet.

    Disabled ones count: `spacy train` hides frozen components while it initializes.
    """
    components = [component for _, component in nlp.components]
    for i, component in enumerate(components):
        if isinstance(component, NormNet):
            return components[: i + 1]
    raise ValueError(
        "SubAug and bystanders find nouns as normnet does, but the pipeline has no "
        "normnet component."
    )


@cache
def _temporary_cache() -> tempfile.TemporaryDirectory[str]:
    """Create a temporary cache folder, which is removed when the process ends."""
    return tempfile.TemporaryDirectory(prefix="normnet-scores-")


@registry.readers("spacy-normnet.Bystanders.v1")
def make_bystanders(
    corpus: Reader, label: str = "neutral", share: float = 0.17
) -> Reader:
    """Add synthetic neutral aspects to a corpus in which every judged aspect is marked.

    A bystander is a noun after a preposition that has no adjective and is not an aspect,
    such as "bar" in "We had great wine at the bar". It teaches a model that an opinion does
    not apply to every noun in the text.

    corpus (Reader): Such as `spacy-normnet.Corpus.v1`.
    label (str): The label that the new examples get.
    share (float): The most examples to add, as a fraction of the corpus.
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
        found = [
            (doc.text, x[:2])
            for doc in docs
            for x in find_bystanders(doc)
            if not any(a < x.end and x.start < b for a, b in aspects[doc.text])
        ]
        count = min(len(found), round(share * sum(map(len, aspects.values()))))
        for text, place in random.Random(0).sample(found, count):
            reference = make_aspect(nlp, text, *place)
            reference.cats = {name: float(name == label) for name in sorted(labels)}
            yield Example(make_aspect(nlp, text, *place), reference)

    return read
