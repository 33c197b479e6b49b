"""Find the characters that a component must not change."""

import unicodedata
from collections.abc import Iterable

import regex
from spacy.tokens import Doc


class Protection:
    def __init__(self, phrases: Iterable[str], spans_key: str) -> None:
        self._phrases = _compile_phrases(phrases)
        self._spans_key = spans_key

    def __call__(self, doc: Doc, text: str) -> bytearray:
        """Return a mask with 1 for each protected character."""
        taken = bytearray(len(text))
        for span in doc.spans.get(self._spans_key, []):
            mark(taken, span.start_char, span.end_char)
        if self._phrases is not None:
            for match in self._phrases.finditer(text):
                mark(taken, *match.span(1))
        return taken


def mark(taken: bytearray, start: int, end: int) -> None:
    taken[start:end] = b"\1" * (end - start)


def _compile_phrases(phrases: Iterable[str]) -> regex.Pattern[str] | None:
    """Compile phrases to a regex, since tokens vary with case, context and merges."""
    words = sorted(
        (phrase.split() for phrase in phrases), key=lambda w: -len(" ".join(w))
    )
    if not all(words):
        raise ValueError("protected_phrases holds an empty phrase. Remove it.")
    if not words:
        return None
    spellings = (
        r"\s+".join(regex.escape(unicodedata.normalize(form, word)) for word in phrase)
        for phrase in words
        for form in ("NFC", "NFD")
    )
    options = regex.sub("['\u2019]", "['\u2019]", "|".join(dict.fromkeys(spellings)))
    # spaCy doubles each "$" of a config whenever it saves and loads a pipeline.
    options = regex.sub(r"(\\\$)+", r"\\$+", options)
    return regex.compile(rf"(?<!\w)(?=({options})(?!\w))", regex.IGNORECASE)
