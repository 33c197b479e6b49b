import pytest

from spacy_normnet import audit
from spacy_normnet.auditing.bootstrap import estimate

from .conftest import NOUNS, by_adjective, by_coffee


def test_a_model_that_leans_on_a_noun_is_told_from_one_that_does_not(reviews, make_nlp):
    test = reviews[:40] + [
        {"text": f"The coffee by the {noun} was bad.", "label": "BAD"} for noun in NOUNS
    ]
    models = {"leaning": by_coffee, "sound": by_adjective}
    found = audit(reviews, nlp=make_nlp(), classifiers=models, test=test).to_json()
    leaning, sound = found["models"]
    assert (leaning["agreeing"]["value"], leaning["contradicting"]["value"]) == (1, 0)
    assert (sound["accuracy"]["value"], sound["flips"]["value"]) == (1, 0)
    assert sound["contradicting"] == {"value": 1, "low": 1, "high": 1, "rows": 8}
    assert found["difference"]["flips"]["value"] == -leaning["flips"]["value"]
    assert (
        found["difference"]["flips"]["high"]
        < 0
        < found["difference"]["accuracy"]["low"]
    )
    for flip in leaning["examples"]:
        assert "coffee" in (flip["swapped_in"], flip["text"][slice(*flip["marks"][0])])


def ask(rows, nlp):
    calls = []
    record = {"model": lambda inputs: calls.append(inputs) or ["a"] * len(inputs)}
    audit(rows, nlp=nlp, classifiers=record)
    return calls[-1]


def test_the_aspect_is_swapped_and_opinions_are_not(make_nlp):
    rows = [
        {"text": "The soup was a disaster.", "aspect": "soup", "label": "a"},
        {"text": "We ate the sandwich.", "aspect": "sandwich", "label": "b"},
    ]
    assert ask(rows, make_nlp()) == [
        ("The sandwich was a disaster.", 4, 12),
        ("We ate the soup.", 11, 15),
    ]


def test_both_texts_of_a_pair_get_the_same_noun(make_nlp):
    rows = [
        {"text": "I like the soup.", "pair": "The soup is good.", "label": "a"},
        {"text": "I like the kiln.", "pair": "It is hot.", "label": "b"},
    ]
    assert ask(rows, make_nlp())[0] == ("I like the kiln.", "The kiln is good.")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: ["good"], "gave 1 answers"),
        (
            lambda texts: [1] * len(texts),
            "answers '1', but the data's labels are bad, good",
        ),
        (lambda texts: [{}] * len(texts), "gave no scores"),
    ],
)
def test_an_unfit_classifier_is_refused(reviews, function, message):
    with pytest.raises(ValueError, match=message):
        audit(reviews, classifiers={"unfit": function})


def test_the_interval_follows_the_groups_and_not_their_copies():
    values = [0.0, 1.0] * 200
    alone = estimate(values, range(400))
    assert alone["high"] - alone["low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.1)
    copied = estimate(values * 9, [*range(400)] * 9)
    assert copied == alone | {"rows": 3600}
