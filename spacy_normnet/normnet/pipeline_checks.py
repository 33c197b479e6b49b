"""Warnings about pipelines in which normnet runs, but gives poor slots."""

import re
import warnings
from collections.abc import Iterable

from spacy.language import Language

MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
_ENGLISH_MODELS = re.compile(
    r"(distil)?(bert|roberta)-(base|large)(-(un)?cased)?|ModernBERT-(base|large)"
)


def check_language(lang: str | None, model: str) -> None:
    """Warn if a model that knows only English is to score another language."""
    is_english = _ENGLISH_MODELS.fullmatch(model.rpartition("/")[2])
    if is_english and lang not in ("en", "xx", "mul"):
        warnings.warn(
            f"'{model}' knows only English, but the pipeline's language is '{lang}'. Set "
            f"normnet's model name (--model) to '{MULTILINGUAL_MODEL}'.",
            stacklevel=1,
        )


def check_merges(nlp: Language, components: Iterable[str]) -> None:
    """Warn if one of the components, which run before normnet, merges noun chunks."""
    for name in components:
        if nlp.get_pipe_meta(name).factory == "merge_noun_chunks":
            warnings.warn(
                f"'{name}' merges noun chunks before normnet, so slots take whole "
                "chunks, with their negations and adjectives. Put normnet before it.",
                stacklevel=1,
            )
