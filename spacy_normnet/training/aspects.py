"""Made-up rows and wordings that teach a model which aspect it is asked about.

In most training sentences all aspects share one opinion, so a model learns to ignore
the aspect.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ..base.inputs import TextInput
from ..io.examples import LabelledRow
from ..textcat.strategies import BYSTANDERS
from .data import TrainingData

# The fraction of the inputs that get a distractor, and its most characters.
_DISTRACTED, _DISTRACTOR_LENGTH = 0.5, 80
# So many texts are drawn for an input, and the first that suits it is taken.
_DRAWS = 10


def add_bystanders(data: TrainingData) -> TrainingData:
    """Add neutral aspects to the source rows, if it has few of them.

    A bystander is a noun that nobody marked as an aspect, such as "bar" in "We had great
    wine at the bar". The label "neutral" grows to at most twice its size, and to no more
    than the other labels' mean.
    """
    neutral, counts = _find_neutral(data), Counter(row.labels for row in data.source)
    usual = (counts.total() - counts[neutral]) // max(1, len(data.labels) - 1)
    wanted = min(usual - counts[neutral], counts[neutral]) if neutral else 0
    if wanted <= 0 or not (data.source[0].item.aspect and data.finder.has_pipeline):
        return data
    aspects = defaultdict(list)
    for row in data.source:
        aspects[row.item.text].append(row.item.aspect or (0, 0))
    nouns = data.finder.find(BYSTANDERS, list(map(TextInput, aspects)))
    found = [
        TextInput(text, aspect=x[:2])
        for text, some in zip(aspects, nouns, strict=True)
        for x in some
        if not any(a < x.end and x.start < b for a, b in aspects[text])
    ]
    added = (LabelledRow(x, neutral) for x in data.sample(found, wanted))
    return replace(data, source=[*data.source, *added])


def add_distractors(data: TrainingData, items: Sequence[TextInput]) -> list[TextInput]:
    """Return the inputs, about half of them with a distractor before or after the text.

    A distractor is a short training text with another opinion, which does not mention
    the aspect. So the input's label still holds (Xing et al., 2020).

    items (Sequence[TextInput]): A wording of each labelled row. Only aspects change.
    """
    neutral, chooser = _find_neutral(data), random.Random(data.seed)
    short = [
        x
        for x in data.labelled
        if x.labels != neutral and len(x.item.text) < _DISTRACTOR_LENGTH
    ]

    def distract(row: LabelledRow, item: TextInput) -> TextInput:
        if not (short and item.aspect) or chooser.random() >= _DISTRACTED:
            return item
        start, end = item.aspect
        aspect = item.text[start:end].lower()
        for other in chooser.choices(short, k=_DRAWS):
            text = other.item.text
            if other.labels == row.labels or aspect in text.lower():
                continue
            if chooser.random() < 0.5:
                return item._replace(text=f"{item.text} {text}")
            shift = len(text) + 1
            return TextInput(f"{text} {item.text}", aspect=(start + shift, end + shift))
        return item

    return list(map(distract, data.labelled, items))


def _find_neutral(data: TrainingData) -> tuple[str, ...]:
    return tuple(x for x in data.labels if x.lower() == "neutral")
