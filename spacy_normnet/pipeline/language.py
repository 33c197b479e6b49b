"""Identify the language of texts, and refuse to parse them as another."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache, lru_cache

import regex
from lingua import Language, LanguageDetector, LanguageDetectorBuilder

# The languages for which spaCy has a trained pipeline.
_NEWS = "ca da de el es fi fr hr it ja ko lt mk nb nl pl pt ro ru sl sv uk"
_PIPELINES = {x: f"{x}_core_news_sm" for x in _NEWS.split()} | {
    x: f"{x}_core_web_sm" for x in ("en", "zh")
}
_MOST_TEXTS, _SHORTEST_PASSAGE, _LONGEST_PASSAGE = 200, 60, 400
_RULED_OUT = 0.01
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_NO_PROSE = regex.compile(r"<[^<>]*>|\S*(?:[@#]|://)\S*")


def count_languages(texts: Sequence[str], expected: str = "en") -> Counter[str]:
    """Count the languages in a sample of the texts, by their two-letter codes.

    expected (str): The language of any passage that is not surely in another.
    """
    sample = random.Random(0).sample(range(len(texts)), min(len(texts), _MOST_TEXTS))
    passages = _join_short([texts[i][:_LONGEST_PASSAGE] for i in sample])
    return Counter(_identify(passage, expected) for passage in passages)


def find_language(texts: Sequence[str], expected: str = "en") -> str:
    """Name the texts' language: `expected`, unless most of them are surely not in it."""
    counts = count_languages(texts, expected)
    if 2 * counts[expected] >= counts.total():
        return expected
    del counts[expected]
    return counts.most_common(1)[0][0]


def check_language(texts: Sequence[str], lang: str | None, subject: str) -> None:
    """Refuse texts that a pipeline for the language `lang` would misread.

    subject (str): What the message calls the texts, such as "'reviews.csv'".
    """
    if lang is not None and (found := find_language(texts, lang)) != lang:
        raise ValueError(
            f"{subject} is in {show_language(found)}, but the pipeline is for "
            f"{show_language(lang)}, and would find the wrong phrases. "
            f"{advise_pipeline(found)}, and name it with --pipeline (in Python, "
            "pipeline=)."
        )


def name_pipeline(lang: str) -> str | None:
    """Name spaCy's small trained pipeline for a language, if there is one."""
    return _PIPELINES.get(lang)


def advise_pipeline(lang: str) -> str:
    """Say how to get a pipeline for a language, without a full stop."""
    if name := name_pipeline(lang):
        return f"Install {name} with `python -m spacy download {name}`"
    return f"Get a spaCy pipeline that finds entities in {show_language(lang)}"


def show_language(lang: str) -> str:
    """Give a language's English name, or else its code."""
    return _language_names().get(lang, f"'{lang}'")


def _join_short(texts: Sequence[str]) -> Iterator[str]:
    """Join texts until they are long enough to tell by."""
    passage = ""
    for text in texts:
        passage += _NO_PROSE.sub(" ", text) + " "
        if len(passage) >= _SHORTEST_PASSAGE:
            yield passage
            passage = ""
    if passage:
        yield passage


@lru_cache(maxsize=_MOST_TEXTS)  # A caller may ask two questions of one sample.
def _identify(passage: str, expected: str) -> str:
    chances = {
        x.language.iso_code_639_1.name.lower(): x.value
        for x in _detector().compute_language_confidence_values(passage)
    }
    if chances.get(expected, 1.0) > _RULED_OUT or not any(chances.values()):
        return expected
    # Letters alone take "Giovanni Rossi, Milano" for Italian, and confuse related
    # languages, so stop words have the last say.
    likely = [x for x in chances if chances[x] > 0][:3]
    words = _WORD.findall(passage.lower())
    uses = {y: sum(x in _stop_words(y) for x in words) for y in (*likely, expected)}
    is_other_script = _is_latin(words) != _is_latin(_stop_words(expected))
    if uses[likely[0]] > uses[expected] or is_other_script:
        return max(likely, key=uses.__getitem__)
    return expected


def _is_latin(words: Collection[str]) -> bool:
    letters = "".join(words)
    return 2 * len(regex.findall(r"\p{Latin}", letters)) >= len(letters)


@cache
def _stop_words(lang: str) -> Collection[str]:
    from spacy.util import get_lang_class

    try:
        return set(get_lang_class(lang).Defaults.stop_words)
    except ImportError:  # spaCy does not know the language.
        return ()


@cache
def _language_names() -> dict[str, str]:
    return {x.iso_code_639_1.name.lower(): x.name.title() for x in Language.all()}


@cache
def _detector() -> LanguageDetector:
    # The other mode loads far larger models, and gains only on a word or two.
    return LanguageDetectorBuilder.from_all_languages().with_low_accuracy_mode().build()
