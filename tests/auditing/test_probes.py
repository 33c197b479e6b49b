import pytest
from sklearn.metrics import f1_score

from spacy_normnet import audit
from spacy_normnet.auditing.bootstrap import estimate

from .conftest import NOUNS, by_adjective, by_coffee


def test_a_model_that_leans_on_a_noun_is_told_from_one_that_does_not(
    reviews, quick_nlp
):
    test = reviews[:40] + [
        {"text": f"The coffee by the {noun} was bad.", "label": "BAD"} for noun in NOUNS
    ]
    models = {"leaning": by_coffee, "sound": by_adjective}
    found = audit(reviews, nlp=quick_nlp(), classifiers=models, test=test).to_json()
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


def test_the_verdict_says_which_model_leans(reviews, quick_nlp):
    def judge(**models):
        return audit(reviews, nlp=quick_nlp(), classifiers=models).to_json()["verdict"]

    leaning = judge(leaning=by_coffee)
    assert leaning["leans"] == {"leaning": True}
    assert leaning["command"] == "spacy-normnet train TRAIN_FILE -o classifier"
    both = judge(leaning=by_coffee, sound=by_adjective)
    assert (both["leans"]["sound"], both["command"]) == (False, None)
    assert both["advice"].startswith("Nothing to do: sound")


def test_names_and_nouns_are_reported_apart_with_their_examples(quick_nlp):
    rows = [
        {"text": f"{name} bought the {noun}.", "label": "ab"[name == "Maria Lund"]}
        for name in ("Maria Lund", "Tom Baker", "Anna Berg")
        for noun in NOUNS
    ]
    models = {"names": lambda texts: ["ab"["Maria" in text] for text in texts]}
    found = audit(rows, nlp=quick_nlp(), classifiers=models).to_json()
    (model,) = found["models"]
    assert model["noun_flips"]["value"] == 0 < model["flips"]["value"]
    assert model["name_flips"]["value"] >= 1 / 3
    assert model["noun_examples"] == []
    for flip in model["name_examples"]:
        swapped = flip["swapped"]
        assert swapped["text"][slice(*swapped["marks"][0])] == flip["swapped_in"]
        assert flip["before"] != flip["after"]
    scores = found["predictability"]["held_out"]
    assert scores["names"]["value"] == 1 > scores["nouns"]["high"]


def test_macro_f1_and_the_worst_group(reviews, quick_nlp):
    rows = [x | {"place": "out" if "garden" in x["text"] else "in"} for x in reviews]

    def predict(texts):
        labels = zip(texts, by_adjective(texts), strict=True)
        return ["good" if "garden" in text else label for text, label in labels]

    def expected(rows):
        gold, texts = ([row[key] for row in rows] for key in ("label", "text"))
        return pytest.approx(f1_score(gold, predict(texts), average="macro"))

    report = audit(
        rows, nlp=quick_nlp(), classifiers={"x": predict}, group_column="place"
    )
    (model,) = report.to_json()["models"]
    assert model["macro_f1"]["value"] == expected(rows)
    assert model["worst_group"]["group"] == "out"
    assert model["worst_group"]["value"] == expected(
        [x for x in rows if x["place"] == "out"]
    )


def test_the_interval_follows_the_groups_and_not_their_copies():
    values = [0.0, 1.0] * 200
    alone = estimate(values, range(400))
    assert alone["high"] - alone["low"] == pytest.approx(2 * 1.96 * 0.5 / 20, rel=0.1)
    copied = estimate(values * 9, [*range(400)] * 9)
    assert copied == alone | {"rows": 3600}
