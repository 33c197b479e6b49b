"""Which masked LM suits a pipeline's language."""

import re
import warnings

MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
_ENGLISH_MODELS = re.compile(
    r"(distil)?(bert|roberta)-(base|large)(-(un)?cased)?|ModernBERT-(base|large)"
)


def check_model_language(lang: str | None, model: str) -> None:
    """Warn if a config names a model that knows only English for another language."""
    is_english = _ENGLISH_MODELS.fullmatch(model.rpartition("/")[2])
    if is_english and lang not in ("en", "xx", "mul"):
        warnings.warn(
            f"'{model}' knows only English, but the pipeline's language is '{lang}'. Set "
            f"normnet's model name (--model) to '{MULTILINGUAL_MODEL}'.",
            stacklevel=1,
        )
