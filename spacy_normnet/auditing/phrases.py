"""Find the noun phrases of a corpus, and their occurrences."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from spacy.tokens import Doc

from ..edits import Range
from ..normnet.head_nouns import NOUN_TAGS, find_head_noun, is_article
from ..normnet.span_getters import get_noun_chunks

# A phrase is its tokens, in lower case.
Phrase = tuple[str, ...]
Places = dict[Doc, list[Range]]


def to_phrase(doc: Doc) -> Phrase:
    return tuple(token.lower_ for token in doc if not token.is_space)


def find_phrases(docs: Collection[Doc]) -> dict[Phrase, Places]:
    """Find all occurrences of the head nouns of chunks, and of single nouns.

    The parser overlooks some occurrences, so words are matched. It also takes "great"
    for a noun now and then, so a phrase must be a noun in half of its occurrences.
    """
    as_noun: Counter[Phrase] = Counter()
    for doc in docs:
        spans = {(token.i, token.i + 1) for token in doc if token.pos_ in NOUN_TAGS}
        for core in filter(None, map(find_head_noun, get_noun_chunks(doc))):
            spans.add((core.start + (len(core) > 1 and is_article(core[0])), core.end))
        as_noun.update(tuple(t.lower_ for t in doc[a:b]) for a, b in spans)
    places = match_phrases(
        docs, (p for p in as_noun if any(map(str.isalpha, "".join(p))))
    )
    return {
        phrase: found
        for phrase, found in places.items()
        if len(phrase) > 1 or 2 * as_noun[phrase] >= len(list(chain(*found.values())))
    }


def match_phrases(
    docs: Iterable[Doc], phrases: Iterable[Phrase]
) -> dict[Phrase, Places]:
    places: dict[Phrase, Places] = {phrase: {} for phrase in sorted(phrases)}
    sizes: dict[str, set[int]] = defaultdict(set)
    for phrase in places:
        sizes[phrase[0]].add(len(phrase))
    for doc in docs:
        words = tuple(token.lower_ for token in doc)
        for i, word in enumerate(words):
            for size in sizes.get(word, ()):
                if i + size <= len(words) and words[i : i + size] in places:
                    span = doc[i : i + size]
                    found = places[words[i : i + size]].setdefault(doc, [])
                    found.append((span.start_char, span.end_char))
    return places
