"""The masking strategies: which phrases each value of `hide` selects.

- "names": the names of people, places, organizations and the like.
- "values": names, and values such as e-mail addresses, amounts and dates.
- "nouns": names and other nouns.
- "unpredictable": what `normnet` would replace by slots.
- "shortcuts": the names and nouns that predict a label in the training data.
- "random": words drawn at random, as a baseline.
"""

import json
import os
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import dropwhile
from pathlib import Path
from typing import Any

import regex
from spacy.language import Language

from ..base.cache import DiskCache, digest
from ..base.inputs import TextInput
from ..base.mentions import Phrase
from ..base.pipelines import fingerprint, load_parser
from ..base.significance import find_shortcuts
from ..component.extensions import read_records
from ..component.normnet import NormNet
from ..component.phrases.parsing import (
    combine,
    find_bystanders,
    find_names,
    find_nouns,
    find_values,
    parse_inputs,
)

Pipeline = str | os.PathLike[str] | Language

STRATEGIES = (
    "none",
    "names",
    "values",
    "nouns",
    "unpredictable",
    "shortcuts",
    "random",
)
# No masking strategy: the nouns that `train` adds as neutral aspects.
BYSTANDERS = "bystanders"
# The fraction of words that "random" masks: about what names take up in tweets.
RANDOM_FRACTION = 0.2

_WORD = regex.compile(r"[#@]?\w+(?:['\u2019]\w+)?")
_SHORTEST_SHORTCUT_WORD = 4


def check_strategy(strategy: str, more: Collection[str] = ()) -> None:
    """Refuse a masking strategy that is neither a usual one nor among `more`."""
    if strategy not in (*more, *STRATEGIES):
        raise ValueError(
            f"Unknown value {strategy!r} for hide. Use one of: {', '.join((*more, *STRATEGIES))}."
        )


def needs_pipeline(strategy: str) -> bool:
    return strategy not in ("none", "random")


class PhraseFinder:
    """Finds the phrases to mask. It loads its pipeline on first use.

    pipeline (Pipeline): A tagger, parser and entity recognizer. For "unpredictable", its
        `normnet` component decides, or a default one if it has none.
    folder (Path | None): Where to cache the phrases, so that no text is parsed twice.
    load (Callable): Loads a pipeline by its name or path.
    speed (str | None): The `speed` of the default `normnet`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        folder: Path | None = None,
        load: Callable[[str], Language] = load_parser,
        speed: str | None = None,
    ) -> None:
        self._pipeline, self._load, self._speed = pipeline, load, speed
        self._folder = folder

    @property
    def has_pipeline(self) -> bool:
        return self._pipeline != "" and not str(self._pipeline).startswith("blank:")

    @cached_property
    def _nlp(self) -> Language:
        if isinstance(self._pipeline, Language):
            return self._pipeline
        return self._load(os.fspath(self._pipeline))

    @cached_property
    def _stamp(self) -> bytes:
        """The part of a cache key that identifies the pipeline."""
        # A loaded pipeline may differ from that of an earlier run, so it gets a new key.
        if isinstance(self._pipeline, Language):
            return os.urandom(16)
        return digest(fingerprint(self._speed, os.fspath(self._pipeline)))

    def find(
        self,
        strategy: str,
        items: Sequence[TextInput],
        *,
        shortcuts: Collection[str] = (),
        share: float = RANDOM_FRACTION,
        seed: int = 0,
    ) -> list[list[Phrase]]:
        """List the phrases that a strategy selects in each input, in order.

        shortcuts (Collection[str]): For "shortcuts", the result of `learn_shortcuts`.
        share (float): For "random", the probability of masking each word.
        seed (int): Seeds "random".
        """
        if strategy == "none" or not items:
            return [[] for _ in items]
        if strategy == "random":
            return [_draw_words(item, share, seed) for item in items]
        if strategy == "shortcuts":
            return [
                [x for x in nouns if any(key in shortcuts for key in _keys(x))]
                for nouns in self.find("nouns", items)
            ]
        if self._folder is None:
            found = list(self._parse(strategy, items))
        else:
            keys = [digest(self._stamp, strategy, item[:2]) for item in items]
            inputs = dict(zip(keys, items, strict=True))
            cache = DiskCache(self._folder / "phrases-v1.sqlite", "phrases")
            known = cache.get_or_compute(inputs, partial(self._parse, strategy))
            found = [known[key] for key in keys]
        return [[Phrase(*x) for x in json.loads(some)] for some in found]

    def learn_shortcuts(
        self, items: Sequence[TextInput], labels: Sequence[str | Collection[str]]
    ) -> set[str]:
        """Find the names and nouns that predict a label. Each text counts once."""
        rows = {
            item._replace(aspect=None): x for item, x in zip(items, labels, strict=True)
        }
        found = self.find("nouns", list(rows))
        keys = ([key for noun in nouns for key in _keys(noun)] for nouns in found)
        return find_shortcuts(keys, list(rows.values()))

    def _parse(self, strategy: str, items: Sequence[TextInput]) -> Iterator[str]:
        """Yield each input's phrases as JSON."""
        nlp = self._nlp
        # The components from the first of ours on would only cost time.
        ours = {
            x for x, kind in nlp.pipe_factories.items() if kind.startswith("normnet")
        }
        unneeded = list(dropwhile(lambda name: name not in ours, nlp.pipe_names))
        unneeded += ["lemmatizer", *["parser"] * (strategy in ("names", "values"))]
        docs = parse_inputs(nlp, items, unneeded)
        if strategy == "unpredictable":
            for doc in _normnet_of(nlp, self._speed).pipe(docs):
                yield json.dumps(sorted({x.cut for x in read_records(doc) if x.cut}))
            return
        for doc in docs:
            if strategy == BYSTANDERS:
                yield json.dumps(
                    find_bystanders(doc) if doc.has_annotation("DEP") else []
                )
                continue
            more = find_values(doc) if strategy == "values" else []
            if strategy == "nouns" and doc.has_annotation("DEP"):
                more = find_nouns(doc)
            yield json.dumps(combine(find_names(doc), more))


def fraction_of_words(
    items: Sequence[TextInput], phrases: Sequence[Sequence[Phrase]]
) -> float:
    """Return the fraction of the inputs' words that lie inside their phrases."""
    hidden = total = 0
    for item, some in zip(items, phrases, strict=True):
        text = item.joined
        total += len(_WORD.findall(text))
        hidden += sum(len(_WORD.findall(text, x.start, x.end)) for x in some)
    return hidden / (total or 1)


@lru_cache(maxsize=1)  # Each use of a Masker would otherwise load BERT again.
def _normnet_of(nlp: Language, speed: str | None) -> Any:
    """Return the pipeline's own `normnet` component, or else a new default one."""
    own = [x for _, x in nlp.components if isinstance(x, NormNet)]
    if own and speed:
        raise ValueError(
            "The pipeline's own normnet sets the speed. Leave out --speed."
        )
    config = {"speed": speed} if speed else {}
    return own[0] if own else nlp.create_pipe("normnet", config=config)


def _keys(phrase: Phrase) -> set[str]:
    """Return a phrase and its longer words, so that "Hurricane Sandy" counts for "Sandy"."""
    words = regex.findall(r"\w+", phrase.key)
    return {phrase.key, *(x for x in words if len(x) >= _SHORTEST_SHORTCUT_WORD)}


def _draw_words(item: TextInput, share: float, seed: int) -> list[Phrase]:
    """Select each word with probability `share`, the same way for the same input and seed."""
    chooser = random.Random(ascii((seed, item)))
    words = (x for x in _WORD.finditer(item.joined) if chooser.random() < share)
    return [Phrase(*word.span(), word[0].lower(), "WORD") for word in words]
