"""Find the nouns and names of a corpus that could be shortcuts, and where they occur."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ...phrases.truecasing import look_up
from ...phrases.word_lists import CHAT_WORDS
from ...text.edits import Range
from ...text.mentions import NOUN, Mention, NameLinker, count_words
from ..texts import ParsedPhrase, Text, Words

Places = dict[Text, list[Range]]

# A short form joins a full name, unless it is this many times as common.
_FULL_NAME_WEIGHT = 10


class Candidate(NamedTuple):
    """A noun, or a name with all its spellings, the commonest first.

    type (str): A name's type, such as "PERSON" or "HASHTAG", or else "NOUN".
    """

    forms: tuple[Words, ...]
    type: str = NOUN


def find_candidates(
    texts: Collection[Text], lang: str | None
) -> dict[Candidate, Places]:
    """Find all occurrences of names, of the head nouns of chunks, and of single nouns.

    The parser overlooks some occurrences, so words are matched. It also takes "great"
    for a noun now and then, so a word must be one, or a name, half of the time.
    """
    as_noun = Counter(words for text in texts for words in text.tagged if words)
    as_name: dict[Words, list[ParsedPhrase]] = defaultdict(list)
    in_longer: Counter[Words] = Counter()
    for name in (
        x for text in texts for x in text.occurrences if x.is_name and x.words
    ):
        as_name[name.words].append(name)
        if len(name.words) > 1:
            in_longer.update((word,) for word in name.words)
    for words in [*as_noun, *as_name]:
        if _is_markup(words, lang):
            del as_noun[words]
            as_name.pop(words, None)
    uses = Counter(words for _, words, _ in _match(texts, {*as_noun, *as_name}))
    names = {
        words: found
        for words, found in as_name.items()
        if 2 * len(found) >= uses[words] - in_longer[words]
    }
    nouns = (
        Candidate((words,))
        for words, count in as_noun.items()
        if words not in names and (len(words) > 1 or 2 * count >= uses[words])
    )
    return find_places(texts, [*_link(names, lang), *nouns])


def find_places(
    texts: Iterable[Text], candidates: Iterable[Candidate]
) -> dict[Candidate, Places]:
    """Find where each candidate occurs. Those of its ranges that overlap are joined."""
    places: dict[Candidate, Places] = {x: {} for x in sorted(candidates)}
    owners = {words: places[x] for x in places for words in x.forms}
    for text, words, (start, end) in _match(texts, owners):
        ranges = owners[words].setdefault(text, [])
        if ranges and start < ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(end, ranges[-1][1]))
        else:
            ranges.append((start, end))
    return places


def _is_markup(words: Words, lang: str | None) -> bool:
    """Check for what parsers take for a noun in tweets: "#", a link, "RT" or "lol"."""
    noise = CHAT_WORDS if lang == "en" else ("rt", "via")
    return not any(map(str.isalpha, "".join(words))) or any(
        word in noise or word.startswith("http") for word in words
    )


def _match(
    texts: Iterable[Text], forms: Collection[Words]
) -> Iterator[tuple[Text, Words, Range]]:
    sizes: dict[str, set[int]] = defaultdict(set)
    for words in forms:
        sizes[words[0]].add(len(words))
    for text in texts:
        for i, word in enumerate(text.words):
            for size in sizes.get(word, ()):
                words = text.words[i : i + size]
                if len(words) == size and words in forms:
                    yield text, words, text.locate(i, size)


def _link(
    names: Mapping[Words, list[ParsedPhrase]], lang: str | None
) -> Iterator[Candidate]:
    """Join the spellings of each name: "Sandy", "Hurricane Sandy" and "#sandy"."""
    mentions = {
        words: Mention(" ".join(words), _commonest_type(found))
        for words, found in names.items()
    }

    def weight(words: Words) -> int:
        is_full = count_words(mentions[words]) > 1
        return len(names[words]) * (_FULL_NAME_WEIGHT if is_full else 1)

    linker = NameLinker()
    linked: dict[int | Words, list[Words]] = defaultdict(list)
    for words in sorted(names, key=weight, reverse=True):
        # "#hurricane" is no short form of "Hurricane Sandy".
        is_word = (
            lang == "en"
            and count_words(mentions[words]) == 1
            and look_up(words[-1].lstrip("#@")).is_common
        )
        # A rare or long name is often two, as "Afghan President Karzai" is, and would join them.
        is_doubtful = len(names[words]) < max(2, count_words(mentions[words]) ** 2 - 2)
        adjectives = sum(x.frame == "adjective" for x in names[words])
        is_adjective = words[0][0] not in "#@" and 2 * adjectives > len(names[words])
        stays_apart = is_word or is_doubtful or is_adjective
        linked[words if stays_apart else linker.link(mentions[words])].append(words)
    for forms in linked.values():
        forms.sort(key=lambda words: -len(names[words]))
        yield Candidate(tuple(forms), mentions[forms[0]].type)


def _commonest_type(found: Iterable[ParsedPhrase]) -> str:
    return Counter(x.phrase.type for x in found).most_common(1)[0][0]
