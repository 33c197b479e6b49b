"""Run normnet on as many texts as a budget allows, and estimate counts from them.

The masked LM takes some forty times as long as the parser, so it reads only texts that
could change a figure, and of those a seeded sample.
"""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ...formats.rows import progress
from ...normnet.component import NormNet
from ...normnet.extensions import get_slots
from ...phrases.rules import get_rule
from ...phrases.word_lists import is_negation, is_opinion
from ...pipeline.doc_inputs import make_input
from ...text.edits import Range
from ...text.inputs import TextInput
from ..bootstrap import wilson
from ..texts import Text

# The word pieces that the masked LM may read, and more for each word of a large corpus.
PIECES = 6000
_PIECES_PER_WORD = 0.04
_WINDOW = 512
_BYTES_PER_PIECE = 4

# Texts that are scored together or not at all.
Unit = tuple[Text, ...]


class Stakes(NamedTuple):
    """What can be told about a text's normalization without the masked LM.

    reach (list[Range]): What slots would take if every phrase were unpredictable.
    words (dict[str, list[Range]]): Its "opinions" and "negations".
    cost (int): About how many word pieces the masked LM would read.
    """

    reach: list[Range]
    words: dict[str, list[Range]]
    cost: int


class Normalized(NamedTuple):
    """A text after normnet."""

    item: TextInput
    cuts: list[Range]
    doc: Doc


class Count(NamedTuple):
    """An estimate with the ends of its 95% interval."""

    value: int
    low: int
    high: int


class Normalizer:
    """The first normnet of a pipeline, and what comes before it."""

    def __init__(self, nlp: Language) -> None:
        found = [(name, x) for name, x in nlp.pipeline if isinstance(x, NormNet)]
        if not found:
            raise ValueError(
                "The pipeline has no normnet. Call nlp.add_pipe('normnet')."
            )
        name, self._normnet = found[0]
        self._nlp = nlp
        self._rule = get_rule(nlp.get_pipe_config(name)["replace"])
        self.after_parser = nlp.pipe_names[nlp.pipe_names.index(name) :]

    def find_stakes(self, doc: Doc) -> Stakes:
        spans = list(self._normnet.get_spans(doc))
        parts = (x.span for x in map(self._rule, spans) if x is not None)
        pieces = max(len(doc), len(doc.text.encode()) // _BYTES_PER_PIECE) + 2
        return Stakes(
            sorted((x.start_char, x.end_char) for x in parts),
            {
                name: [(x.idx, x.idx + len(x)) for x in doc if counts(x)]
                for name, counts in (
                    ("opinions", is_opinion),
                    ("negations", is_negation),
                )
            },
            # Each phrase is masked in a pass of its own.
            len({x.text.lower() for x in spans}) * min(pieces, _WINDOW),
        )

    def __call__(self, texts: Collection[Text]) -> dict[Text, Normalized]:
        inputs = (make_input(self._nlp, text.item) for text in texts)
        docs = self._nlp.pipe(inputs, batch_size=32, disable=self.after_parser[1:])
        results = {}
        with progress(len(texts)) as bar:
            for text, doc in zip(texts, docs, strict=True):
                doc.tensor = doc.tensor[:0].copy()  # Most of a doc's memory.
                slots = get_slots(doc)
                cuts = (
                    []
                    if slots is None
                    else [(x.start, x.end) for x in slots.occurrences]
                )
                pair = [x.text for x in doc._.normalized_pair or ()]
                item = TextInput(*pair or [doc._.normalized_text])
                results[text] = Normalized(item, cuts, doc)
                bar.update()
        return results


def find_budget(texts: Iterable[Text]) -> int:
    return max(PIECES, int(_PIECES_PER_WORD * sum(len(text.words) for text in texts)))


def draw_samples(
    tiers: Sequence[Mapping[object, Sequence[Unit]]],
    stakes: Mapping[Text, Stakes],
    budget: int,
) -> dict[object, list[Unit]]:
    """Draw a random sample for each question, until the budget of word pieces is spent.

    tiers (Sequence[Mapping]): The units that bear on each question. The questions of a
        tier take turns, and those of the next get what is left.
    """
    # One order for all questions lets a text serve several.
    order = random.Random(0).sample(list(stakes), len(stakes))
    ranks = {text: rank for rank, text in enumerate(order)}
    samples: dict[object, list[Unit]] = {x: [] for tier in tiers for x in tier}
    chosen: set[Text] = set()
    left = budget
    for tier in tiers:
        queues = [
            sorted(
                (
                    x
                    for x in units
                    if sum(stakes[text].cost for text in x) <= budget // 2
                ),
                key=lambda unit: ranks[unit[0]],
            )
            for units in tier.values()
        ]
        for turn in zip_longest(*queues, fillvalue=()):
            for question, unit in zip(tier, turn, strict=True):
                left -= sum(stakes[text].cost for text in unit if text not in chosen)
                if left < 0:  # To go on with what fits would favour short texts.
                    return samples
                chosen.update(unit)
                samples[question] += [unit] if unit else []
    return samples


def extrapolate(found: int, seen: int, possible: int, draws: int) -> Count:
    """Estimate how many of some possible things happen, given `found` among those `seen`.

    draws (int): The units in the sample. Things in one unit are not independent.
    """
    share = found / seen if seen else 0.0
    unseen = max(0, possible - seen)
    return Count(*(found + round(x * unseen) for x in (share, *wilson(share, draws))))


def count_inside(ranges: Iterable[Range], cuts: Sequence[Range]) -> int:
    return sum(is_inside(x, cuts) for x in ranges)


def is_inside(place: Range, cuts: Sequence[Range]) -> bool:
    return any(start <= place[0] and place[1] <= end for start, end in cuts)
