"""A corpus reader that keeps pairs and aspects, and caches normnet's scores."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Corpus, Example
from spacy.util import registry

from ..normnet.architectures import get_scorer
from ..normnet.component import NormNet
from ..pipeline.doc_inputs import copy_tokens, make_input, read_input
from ..text.inputs import TextInput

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
        for _, component in nlp.components:
            if (
                isinstance(component, NormNet)
                and get_scorer(component.model).cache is None
            ):
                get_scorer(component.model).use_cache(cache or _temporary_cache().name)
        for bare in Corpus(path, limit=limit)(nlp):
            predicted = make_input(nlp, read_input(bare.reference))
            if gold_tokens and read_input(bare.reference) == TextInput(
                bare.reference.text
            ):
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
