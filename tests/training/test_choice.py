import random
from dataclasses import replace

import pytest

from spacy_normnet import train
from spacy_normnet.base.inputs import TextInput
from spacy_normnet.base.metrics import Interval
from spacy_normnet.io.examples import LabelledRow
from spacy_normnet.textcat.strategies import PhraseFinder
from spacy_normnet.training.data import TrainingData
from spacy_normnet.training.trials import StrategyScores, masking_helps
from spacy_normnet.training.validation import ValidationScores, build_validation

from .conftest import best, result, unlabelled

CITIES = ("Paris", "Berlin")
BRANDS = {
    "cameras": ["Nikon", "Canon", "Leica", "Pentax", "Olympus", "Fujifilm"],
    "phones": ["Nokia", "Motorola", "Huawei", "Xiaomi", "Blackberry", "Samsung"],
    "cars": ["Toyota", "Honda", "Volvo", "Renault", "Subaru", "Mazda"],
}
COMPLAINTS = [
    "My {} stopped working",
    "I want a refund for my {}",
    "The {} that I bought is broken",
    "When will my {} arrive?",
    "Can you repair my {} this week?",
]


ENDINGS = ["", " Please help.", " Thanks.", " It is urgent.", " Call me back."]


def tickets(counts, seed):
    """Make tickets whose brand gives the label, and whose other words are noise."""
    choice = random.Random(seed).choice
    return [
        {
            "text": choice(COMPLAINTS).format(choice(brands)) + choice(ENDINGS),
            "label": label,
        }
        for (label, brands), count in zip(BRANDS.items(), counts, strict=True)
        for _ in range(count)
    ]


@pytest.mark.parametrize(
    ("gain", "cost", "expected"),
    [(1, 0, True), (0.2, 0, False), (-1, 0, False), (2, 3, False), (3, 2, True)],
)
def test_masking_must_gain_half_a_point_and_repay_its_cost(gain, cost, expected):
    def scores(points):
        ends = (x / 100 for x in (points, points - 2, points + 2))
        return ValidationScores(0.7 + points / 100, 0.8, Interval(*ends))

    assert masking_helps(StrategyScores(0.2, scores(gain), scores(-cost))) == expected


@pytest.mark.slow
@pytest.mark.parametrize("has_new", [False, True])
def test_names_that_carry_the_label_are_kept(cache, has_new):
    # Most of the later tickets are about cameras.
    later = tickets((120, 10, 10), seed=1)
    new = unlabelled(later) if has_new else None
    nlp = train(tickets((30, 30, 30), seed=0), new=new, cache=cache)
    docs = nlp.pipe(x["text"] for x in later)
    right = [best(x) == y["label"] for x, y in zip(docs, later, strict=True)]
    assert sum(right) >= 0.9 * len(later)
    assert result(nlp)["hide"] == "none"
    assert "names carry the label" in result(nlp)["summary"]


def training_data(source, target=(), labels=("a", "b")):
    source, target = (
        [LabelledRow(TextInput(x), label) for x in texts]
        for texts, label in ((source, labels[:1]), (target, None))
    )
    finder = PhraseFinder("en_core_web_sm")
    return TrainingData(source, target, labels, False, finder, "en", 0, "names")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(("Paris", "Berlin office"), True), (("Paris", "other"), False), ("ab", False)],
)
def test_names_are_kept_if_most_labels_are_names(labels, expected):
    # The verb gives the label too, so masking costs nothing on held-out rows.
    data = [
        {"text": f"{subject} {verb} in {city} on day {day}.", "label": label}
        for label, verb, city in zip(labels, ("slept", "worked"), CITIES, strict=True)
        for subject in ("We", "They")
        for day in range(5)
    ]
    found = result(train(data, learner="linear"))
    assert found["in_domain_gain"]["value"] == 0
    assert found["hide"] == ("none" if expected else "names")


def test_target_text_is_familiar_if_it_has_the_names_of_the_source():
    source = [f"We flew to {x} {y}." for x in CITIES for y in ("today", "again")]
    assert training_data(source, ["I live in Paris."]).has_familiar_target()
    assert not training_data(source, ["I live in Madrid."]).has_familiar_target()
    assert not training_data(source).has_familiar_target()
    # Labelling some of the target must not make its names count as known.
    data = training_data(source, ["I live in Madrid."])
    taught = LabelledRow(TextInput("We flew to Madrid."), data.source[0].labels)
    assert not replace(data, target=[*data.target, taught]).has_familiar_target()


@pytest.mark.parametrize("has_dev", [True, False])
def test_no_text_is_on_both_sides_of_a_fold(has_dev):
    examples = [
        LabelledRow(
            TextInput(f"text {i // 2}", aspect=(0, 1 + i % 2)), ("ab"[i % 2],), group
        )
        for i, group in enumerate("xyz" * 40)
    ]
    dev = [LabelledRow(TextInput(x), (x,)) for x in "ab"] if has_dev else None
    data = TrainingData(examples, (), ("a", "b"), False, None, "en", 0)
    validation = build_validation(data, dev, by_group=True)
    assert validation.kind == ("dev" if has_dev else "groups")
    for fold in validation.folds:
        parts = [
            {x.item.text for x in y}
            for y in (fold.data.source, fold.in_domain, fold.shifted)
        ]
        assert all(parts)
        assert sum(map(len, parts)) == len(set.union(*parts))
