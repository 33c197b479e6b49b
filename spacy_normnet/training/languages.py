"""Find the language of the training data, and a pipeline that finds its names."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import spacy

from ..data.examples import LabelledData
from ..hiding.ways import Pipeline, needs_pipeline
from ..pipeline.language import (
    advise_pipeline,
    check_language,
    count_languages,
    find_language,
    name_pipeline,
    show_language,
)
from ..pipeline.loading import read_language

logger = logging.getLogger(__name__)

# With less English than this, the data needs an encoder for many languages.
_ALL_ENGLISH = 0.85
# New text may be in any language that has this share of mixed training data.
_KNOWN_LANGUAGE = 0.1


class DataLanguage(NamedTuple):
    """The language of most training texts.

    pipeline (Pipeline | None): What finds their phrases. None if none is installed.
    is_english (bool): Whether an English encoder can read nearly all of them.
    """

    code: str
    pipeline: Pipeline | None
    is_english: bool


def identify_language(
    data: LabelledData,
    new: Sequence[LabelledData],
    pipeline: Pipeline | None,
    hide: str,
) -> DataLanguage:
    """Identify the data's language, and refuse a pipeline or new text in another."""
    texts = _texts(data)
    if pipeline is None:
        code = find_language(texts)
        pipeline = _find_installed(code, hide)
    else:
        code = read_language(pipeline)
        check_language(texts, code, data.name)
        if hide == "auto" and str(pipeline).startswith("blank:"):
            pipeline = None
    counts = count_languages(texts)
    is_english = code == "en" and counts["en"] >= _ALL_ENGLISH * counts.total()
    for file in new:
        found = find_language(_texts(file), code)
        is_known = not is_english and counts[found] >= _KNOWN_LANGUAGE * counts.total()
        if found != code and not is_known:
            raise ValueError(
                f"{file.name} is in {show_language(found)}, but the training data is in "
                f"{show_language(code)}. Give --new text in the same language, or "
                "--pipeline blank:xx for a multilingual model that hides nothing."
            )
    return DataLanguage(code, pipeline, is_english)


def _find_installed(code: str, hide: str) -> str | None:
    installed = [x for x in spacy.util.get_installed_models() if f"{code}_core_" in x]
    if installed:
        return min(installed, key=lambda name: (name != name_pipeline(code), name))
    if needs_pipeline(hide):
        advice = "Run `spacy-normnet setup`" if code == "en" else advise_pipeline(code)
        if name_pipeline(code) is None:
            advice += ", and name it with --pipeline"
        problem = f"No pipeline that finds names in {show_language(code)} is installed"
        if hide != "auto":
            raise ValueError(f"{problem}, and --hide {hide} needs one. {advice}.")
        logger.warning("%s, so nothing is hidden. %s.", problem, advice)
    return None


def _texts(data: LabelledData) -> list[str]:
    return [example.item.joined for example in data.examples]
