"""Find the classifiers of any spaCy pipeline, and get their `doc.cats`."""

from collections.abc import Iterable, Iterator

from spacy.language import Language

from ..text.inputs import Kind, TextInput
from .doc_inputs import make_input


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
