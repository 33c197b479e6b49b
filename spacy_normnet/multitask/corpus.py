"""A reader that mixes corpora, and marks each example with the name of its corpus."""

import math
import random
from collections.abc import Iterator, Mapping
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..classify.corpus import Reader

_MARK = "normnet_corpus"


@registry.readers("spacy-normnet.MixedCorpus.v1")
def make_mixed_corpus(
    corpora: dict[str, Any],
    smoothing: float = 1.0,
    weights: dict[str, float] | None = None,
) -> Reader:
    """Yield the examples of several corpora, shuffled.

    corpora (dict[str, Any]): Readers, by the names that the heads' `corpus` settings use.
    smoothing (float): A corpus is sampled in proportion to its size to this power. 1
        reads each once, and 0 gives all an equal share. Smaller ones are repeated, so
        that nothing of the largest is lost.
    weights (dict[str, float] | None): Loss weights, by the heads' names. The default is 1.
    """
    if not 0 <= smoothing <= 1:
        raise ValueError(f"smoothing must be from 0 to 1, but it is {smoothing}.")
    if not all(0 <= weight < math.inf for weight in (weights or {}).values()):
        raise ValueError(f"Loss weights must be 0 or more, but they are {weights}.")

    def read(nlp: Language) -> Iterator[Example]:
        _check_names(nlp, corpora, weights or {})
        parts = {name: list(reader(nlp)) for name, reader in corpora.items()}
        largest = max(map(len, parts.values()), default=0)
        mixed = []
        for name, examples in parts.items():
            if not examples:
                raise ValueError(
                    f"The corpus '{name}' has no examples. Check its path."
                )
            for example in examples:
                example.predicted.user_data[_MARK] = {"name": name, "weights": weights}
            count = round(largest * (len(examples) / largest) ** smoothing)
            times, rest = divmod(count, len(examples))
            mixed += examples * times + random.sample(examples, rest)
        random.shuffle(mixed)
        yield from mixed

    return read


def corpus_of(doc: Doc) -> str | None:
    """Get the name of the Doc's corpus, or None if the mixing reader did not make it."""
    return doc.user_data[_MARK]["name"] if _MARK in doc.user_data else None


def weight_of(doc: Doc, head: str) -> float:
    return float((doc.user_data.get(_MARK, {}).get("weights") or {}).get(head, 1.0))


def _check_names(
    nlp: Language, corpora: Mapping[str, Reader], weights: Mapping[str, float]
) -> None:
    heads = {
        name: getattr(component, "corpus", name)
        for name, component in nlp.components
        if nlp.get_pipe_meta(name).factory == "task_head"
    }
    if unread := corpora.keys() - heads.values():
        raise ValueError(
            f"No head reads the corpus '{min(unread)}'. The heads read: "
            f"{', '.join(sorted(set(heads.values()))) or 'nothing'}."
        )
    if unknown := weights.keys() - heads.keys():
        raise ValueError(
            f"There is a loss weight for '{min(unknown)}', but the heads are: "
            f"{', '.join(heads)}."
        )
