"""Which phrases each way of hiding takes."""

import json
import random
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..normnet.component import NormNet
from ..normnet.records import read_records
from ..phrases.ranges import Phrase, combine, find_names, find_nouns, parse_inputs
from ..pipeline.loading import fingerprint, load_parser
from ..stats.shortcuts import find_shortcuts
from ..text.inputs import TextInput

WAYS = ("none", "names", "nouns", "unpredictable", "shortcuts", "random")
# About as many words as names take in tweets and headlines.
RANDOM_SHARE = 0.2

_WORD = re.compile(r"[#@]?\w+(?:['\u2019]\w+)?")
_SHORTEST_SHORTCUT_WORD = 4


class _Found(NamedTuple):
    """names, nouns (list[Phrase]): For `unpredictable`, both hold the slots' phrases."""

    names: list[Phrase]
    nouns: list[Phrase]


def check_way(way: str, more: Collection[str] = ()) -> None:
    """Refuse an unknown way of hiding."""
    if way not in (*more, *WAYS):
        raise ValueError(
            f"Unknown value {way!r} for hide. Use one of: {', '.join((*more, *WAYS))}."
        )


class PhraseFinder:
    """Finds the phrases to hide. It loads its pipeline on first use, and parses a text once.

    pipeline (str | Language): A tagger, parser and recognizer. For `unpredictable`,
        its `normnet` decides, or else a default one.
    folder (Path | None): Where to keep the results for a later run.
    """

    def __init__(
        self,
        pipeline: str | Language,
        folder: Path | None = None,
        load: Callable[[str], Language] = load_parser,
    ) -> None:
        self._pipeline, self._folder, self._load = pipeline, folder, load
        self._known: dict[bool, dict[str, _Found]] = {}

    @cached_property
    def _nlp(self) -> Language:
        pipeline = self._pipeline
        return self._load(pipeline) if isinstance(pipeline, str) else pipeline

    def find(
        self,
        way: str,
        items: Sequence[TextInput],
        *,
        shortcuts: Collection[str] = (),
        share: float = RANDOM_SHARE,
        seed: int = 0,
    ) -> list[list[Phrase]]:
        """List each input's phrases, in order.

        shortcuts (Collection[str]): From `learn_shortcuts`, for that way.
        share, seed: The chance of each word under `random`, and what it is drawn by.
        """
        if way == "none":
            return [[] for _ in items]
        if way == "random":
            return [_draw_words(item, share, seed) for item in items]
        found = self._look_up(items, is_scored=way == "unpredictable")
        if way == "shortcuts":
            return [
                [x for x in y.nouns if any(k in shortcuts for k in _keys(x))]
                for y in found
            ]
        return [x.names if way == "names" else x.nouns for x in found]

    def learn_shortcuts(
        self, items: Sequence[TextInput], labels: Sequence[str]
    ) -> set[str]:
        """Find the names and nouns that predict a label. Each text counts once."""
        rows = {
            item._replace(aspect=None): x for item, x in zip(items, labels, strict=True)
        }
        found = self._look_up(list(rows), is_scored=False)
        keys = ([key for phrase in x.nouns for key in _keys(phrase)] for x in found)
        return find_shortcuts(keys, list(rows.values()))

    def _look_up(self, items: Sequence[TextInput], is_scored: bool) -> list[_Found]:
        file = self._file(is_scored)
        if is_scored not in self._known:
            self._known[is_scored] = dict(_read_found(file))
        known = self._known[is_scored]
        keys = [
            blake2b(ascii(item[:2]).encode(), digest_size=12).hexdigest()
            for item in items
        ]
        new = {key: x for key, x in zip(keys, items, strict=True) if key not in known}
        found = self._parse(list(new.values()), is_scored) if new else ()
        for key, phrases in zip(new, found, strict=True):
            known[key] = phrases
            if file is not None:
                with file.open("a", encoding="utf-8") as stream:
                    stream.write(f"\n{json.dumps([key, *phrases])}")
        return [known[key] for key in keys]

    def _parse(self, items: Sequence[TextInput], is_scored: bool) -> Iterator[_Found]:
        nlp = self._nlp
        factories = [nlp.get_pipe_meta(name).factory for name in nlp.pipe_names]
        last = factories.index("normnet") if "normnet" in factories else len(factories)
        unneeded = [*nlp.pipe_names[last:], "lemmatizer"]
        docs: Iterable[Doc] = parse_inputs(nlp, items, unneeded)
        if is_scored:
            for doc in _normnet_of(nlp).pipe(docs):
                slots = sorted({Phrase(*x.cut) for x in read_records(doc) if x.cut})
                yield _Found(slots, slots)
            return
        for doc in docs:
            names = find_names(doc)
            yield _Found(
                names,
                combine(names, find_nouns(doc) if doc.has_annotation("DEP") else ()),
            )

    def _file(self, is_scored: bool) -> Path | None:
        if self._folder is None or not isinstance(self._pipeline, str):
            return None
        stamp = fingerprint(is_scored, self._pipeline).encode("utf-8", "replace")
        return (
            self._folder / f"phrases-{blake2b(stamp, digest_size=8).hexdigest()}.jsonl"
        )


def share_of_words(
    items: Sequence[TextInput], phrases: Sequence[Sequence[Phrase]]
) -> float:
    """Measure the share of the inputs' words that lie in their phrases."""
    hidden = total = 0
    for item, some in zip(items, phrases, strict=True):
        text = item.joined
        total += len(_WORD.findall(text))
        hidden += sum(len(_WORD.findall(text, x.start, x.end)) for x in some)
    return hidden / (total or 1)


@lru_cache(maxsize=1)  # Each use of a Masker would otherwise load BERT again.
def _normnet_of(nlp: Language) -> Any:
    own = [x for _, x in nlp.components if isinstance(x, NormNet)]
    return own[0] if own else nlp.create_pipe("normnet")


def _keys(phrase: Phrase) -> set[str]:
    """Give a phrase and its longer words, so that "Hurricane Sandy" counts for "Sandy"."""
    words = re.findall(r"\w+", phrase.key)
    return {phrase.key, *(x for x in words if len(x) >= _SHORTEST_SHORTCUT_WORD)}


def _draw_words(item: TextInput, share: float, seed: int) -> list[Phrase]:
    chooser = random.Random(ascii((seed, item)))
    words = (x for x in _WORD.finditer(item.joined) if chooser.random() < share)
    return [Phrase(*word.span(), word[0].lower(), "WORD") for word in words]


def _read_found(file: Path | None) -> Iterator[tuple[str, _Found]]:
    lines = file.read_text("utf-8").splitlines() if file and file.exists() else []
    for line in lines:
        try:
            key, *both = json.loads(line)
        except ValueError:  # The run was stopped while it wrote this line.
            continue
        yield key, _Found(*([Phrase(*x) for x in some] for some in both))
