"""Get probabilities from any spaCy pipeline that sets `doc.cats`."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from spacy.language import Language

from ..stats.measures import Array
from ..text.inputs import Kind, TextInput
from .doc_inputs import make_input
from .loading import load_parser


class Cats(NamedTuple):
    """A pipeline's scores for some inputs.

    probabilities (Array): [rows, labels] A label that a doc lacks has 0.
    multi_label (bool): Whether each label is a yes or no of its own.
    """

    labels: tuple[str, ...]
    probabilities: Array
    multi_label: bool


def load_model(model: str | os.PathLike[str] | Language) -> Language:
    """Load a pipeline by its name or folder, unless it is loaded."""
    return model if isinstance(model, Language) else load_parser(os.fspath(model))


def predict_cats(nlp: Language, items: Iterable[TextInput]) -> Cats:
    """Score some inputs. The labels are in the order of `doc.cats`."""
    rows = list(stream_cats(nlp, items))
    labels = tuple(dict.fromkeys(label for cats in rows for label in cats))
    values = [[cats.get(label, 0.0) for label in labels] for cats in rows]
    probabilities = np.array(values, dtype=float).reshape(len(rows), len(labels))
    return Cats(labels, probabilities, is_multi_label(nlp) or len(labels) == 1)


def stream_cats(
    nlp: Language, items: Iterable[TextInput]
) -> Iterator[dict[str, float]]:
    """Yield each input's `doc.cats`."""
    for doc in nlp.pipe(make_input(nlp, item) for item in items):
        if not doc.cats:
            raise ValueError(
                f"The model gave no scores for {doc.text[:40]!r}. It must be a pipeline "
                "that sets doc.cats, and its task must fit the data: texts, pairs or "
                "aspects."
            )
        yield doc.cats


def find_classifiers(nlp: Language) -> dict[str, tuple[str, ...]]:
    """Name the components that say that they set `doc.cats`, each with its labels."""
    return {
        name: tuple(getattr(component, "labels", ()))
        for name, component in nlp.pipeline
        # What a task head sets depends on its kind, and not on its factory.
        if getattr(
            component, "sets_cats", "doc.cats" in nlp.get_pipe_meta(name).assigns
        )
    }


def find_labels(nlp: Language) -> tuple[str, ...]:
    """List the labels of all those components."""
    return tuple(dict.fromkeys(chain(*find_classifiers(nlp).values())))


def find_kind(nlp: Language) -> Kind:
    """Find out whether the pipeline takes pairs or aspects, and not single texts."""
    kinds: list[Kind] = [getattr(x, "input_kind", "text") for _, x in nlp.pipeline]
    return next((kind for kind in kinds if kind != "text"), "text")


def is_multi_label(nlp: Language, only: str | None = None) -> bool:
    """Check whether a component, or that one, gives a text any number of labels."""
    return any(
        getattr(component, "multi_label", False)
        # spaCy's own has no such attribute.
        or nlp.get_pipe_meta(name).factory == "textcat_multilabel"
        for name, component in nlp.pipeline
        if only in (None, name)
    )
