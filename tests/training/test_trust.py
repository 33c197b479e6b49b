"""Confidence on unfamiliar text, new and corrected labels, and `check_labels`."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
import spacy

from spacy_normnet import check_labels, predict, train
from spacy_normnet.textcat.familiarity import Familiarity, Profile

from ..workflows.conftest import read_csv
from .conftest import NEW, OLD, best, result, unlabelled

LINEAR = {"learner": "linear", "hide": "none"}
STRANGE = [
    "Which storm spell should my wizard learn at level nine?",
    "Preheat the oven, and whisk the yolks with sugar.",
    "The quarterly audit found a flood of duplicate invoices.",
]


def make_rows(count, *labels):
    words = random.Random(0).choices(["the", "my", "our", "that", "one"], k=count)
    return [
        {"text": f"{word} {x} meal {x} number {i}", "label": x}
        for i, word in enumerate(words)
        for x in labels
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "new", [None, unlabelled(NEW) + [{"text": x} for x in STRANGE]]
)
def test_confidence_falls_on_unfamiliar_text_but_not_in_domain(new, cache):
    random.Random(0).shuffle(rows := [*OLD])
    nlp = train(rows[60:], "model", new=new, learner="embeddings", cache=cache)
    loaded = spacy.load("model")
    for doc in loaded.pipe(STRANGE):
        assert doc._.normnet_unfamiliar is True
        assert max(doc.cats.values()) < 0.6
        assert sum(doc.cats.values()) == pytest.approx(1)
    docs = list(loaded.pipe(x["text"] for x in rows[:60]))
    right = np.mean([best(x) == y["label"] for x, y in zip(docs, rows, strict=False)])
    assert np.mean([max(x.cats.values()) for x in docs]) == pytest.approx(
        right, abs=0.1
    )

    texts = [*STRANGE, *(doc.text for doc in docs if not doc._.normnet_unfamiliar)][:12]
    predict(nlp, [{"text": x} for x in texts], summary="summary.json")
    summary = json.loads(Path("summary.json").read_bytes())
    assert summary["unfamiliar_share"] == 3 / 12
    assert summary["unfamiliar_share_in_training"] < 0.1
    assert (summary["unfamiliar_share_in_new"] is None) == (new is None)


@pytest.mark.parametrize("multi_label", [False, True])
def test_softening_changes_no_decision(multi_label):
    probabilities = np.array([[0.3, 0.7], [0.499, 0.501], [0.0, 1.0]])
    usual = Familiarity(0.9, 0.01)
    near, far = (
        usual.soften(probabilities, np.full(3, x), multi_label) for x in (1, -1)
    )
    np.testing.assert_allclose(near, probabilities, atol=1e-6)
    assert ((far[:, 1] > 0.5) & (far[:, 1] < 0.6) & (far[:, 0] < 0.5)).all()


def test_a_few_held_out_rows_seldom_make_usual_text_unfamiliar():
    draws = np.random.default_rng(0).normal(size=(2000, 5))
    alarms = [Familiarity.from_held_out(x[:4]).is_unfamiliar(x[4:]) for x in draws]
    assert 0.01 < np.mean(alarms) < 0.05
    assert Familiarity.from_held_out(draws[0, :3]) is None


def test_a_profile_gives_no_row_away():
    vectors = np.random.default_rng(0).normal(size=(41, 200))
    gold = np.eye(3, dtype=bool)[[0] * 20 + [1] * 20 + [2]]
    profile = Profile.from_rows(vectors, gold)
    assert [x.shape[1] for x in profile] == [2, 4]
    assert Profile.from_rows(vectors[:4], gold[:4]) is None


def test_a_few_labels_overrule_the_training_data_where_it_differs():
    old = make_rows(200, "hot", "cold")
    new = [{"text": f"{i} hot drink {i}", "label": "cold"} for i in range(12)]
    # Only words that training has seen in varied contexts get weights of their own.
    old += [
        {"text": f"{i} drink {i}", "label": x}
        for i, x in enumerate(["hot", "cold"] * 5)
    ]
    assert best(train(old, **LINEAR)("a hot drink")) == "hot"
    nlp = train(old, new=new, **LINEAR)
    assert (best(nlp("a hot drink")), best(nlp("my hot meal hot"))) == ("cold", "hot")


def test_a_new_label_on_three_rows_is_learned(light):
    new = [{"text": f"{i} refund please {i}", "label": "Refund"} for i in range(3)]
    test = [
        {"text": "refund please", "label": "refund"},
        {"text": "hot", "label": "hot"},
    ]
    nlp = train(make_rows(20, "hot", "cold"), new=new, test=test, hide="none", **light)
    assert best(nlp("a refund please")) == "Refund"
    assert result(nlp)["label_shares"]["Refund"] == 0


@pytest.mark.parametrize(
    "labels",
    [
        ["refund", "refund"],
        ["colld"] * 3,
        ["co"] * 3,
        ["not_hot"] * 3,
        ["unsure"] * 3,
        ["7"] * 3,
        ["warm"] * 3 + ["icy"] * 3,
        ["warm"] * 3 + ["cold"] * 3,
    ],
)
def test_a_doubtful_new_label_is_taken_only_if_it_is_marked(labels):
    new = [{"text": f"Other text {i}", "label": x} for i, x in enumerate(labels)]
    old = make_rows(10, "hot", "cold")
    with pytest.raises(ValueError, match=r"lacks: .* a column 'is_new_label'"):
        train(old, new=new, **LINEAR)
    nlp = train(old, new=[x | {"is_new_label": "yes"} for x in new], **LINEAR)
    assert set(nlp("Text").cats) == {"hot", "cold", *labels}


def test_the_sheet_of_suspects_is_corrected_and_trained_on(cli):
    rows = make_rows(20, "hot", "cold", "mild")
    lines = [f"{i},={x['text']},{x['label']}" for i, x in enumerate(rows)]
    Path("clean.csv").write_text("\n".join(["id,text,kind", *lines]))
    lines[3], lines[7] = (
        lines[3].replace(",hot", ",mild"),
        lines[7].replace(",cold", ",hot"),
    )
    Path("old.csv").write_text("\n".join(["id,text,kind", *lines]))
    flags = ["--learner", "linear", "--label-column", "kind"]
    assert "2 of 60" in cli("check-labels", "old.csv", "-o", "out.csv", *flags).err
    found = sorted(read_csv("out.csv"), key=str)
    assert [(x["id"], x["kind"], x["suggested_label"]) for x in found] == [
        ("3", "mild", "hot"),
        ("7", "hot", "cold"),
    ]
    assert all(x["text"].startswith("'=") for x in found)

    sheet = Path("out.csv").read_text()
    Path("out.csv").write_text(
        sheet.replace("mild,hot", "hot,hot").replace("hot,cold", "cold,cold")
    )
    assert (
        "exists already"
        in cli("check-labels", "old.csv", "-o", "out.csv", *flags).error
    )
    corrected = train("old.csv", new="out.csv", label_column="kind", **LINEAR)
    clean = train("clean.csv", label_column="kind", **LINEAR)
    assert corrected("my mild meal").cats == clean("my mild meal").cats


def test_suspects_are_found_among_several_labels_but_a_lone_label_is_none(light):
    rows = [x | {"label": [x["label"]]} for x in make_rows(20, "hot", "cold")]
    rows[0]["label"] = ["hot", "cold"]
    rows.append({"text": "A lone remark", "label": ["other"]})
    found = check_labels(rows, **light)
    assert found[0] == rows[0] | {"suggested_label": ["hot"]}
    assert "A lone remark" not in [x["text"] for x in found]


def test_an_unedited_suspect_does_not_spread_its_label_to_its_copies():
    rows = make_rows(10, "hot", "cold")
    rows += [rows[0]] * 4 + [rows[0] | {"label": "cold"}]
    (suspect,) = check_labels(rows, learner="linear")
    unedited, corrected = (
        result(train(rows, new=[suspect | {"label": x}], **LINEAR))["label_shares"]
        for x in ("cold", "hot")
    )
    assert (unedited["hot"], corrected["hot"]) == (14 / 25, 15 / 25)


def test_a_misspelt_label_is_found_and_goes_with_its_correction():
    rows = make_rows(10, "sunny", "cloudy")
    rows[0]["label"] = "suny"
    (suspect,) = check_labels(rows, learner="linear")
    assert suspect["suggested_label"] == "sunny"
    nlp = train(rows, new=[suspect | {"label": "sunny"}], **LINEAR)
    assert set(nlp("Text").cats) == {"sunny", "cloudy"}
