import json
from pathlib import Path

import numpy as np
import pytest
import spacy
from sklearn import metrics
from spacy.language import Language

from spacy_normnet import evaluate, predict
from spacy_normnet.base.doc_inputs import read_input
from spacy_normnet.io.examples import digest_texts
from spacy_normnet.io.loading import read_labelled

from ..cli.conftest import to_jsonl
from ..cli.test_audit import HOSTILE, Page

SAMPLE = Path(__file__).parents[1] / "data" / "evaluation-v1.json"
LABELS = ["food", "water", "shelter"]


class ReadsScores:
    """Takes its scores from the aspect, the second text or the text: "0.2 0.7 0.1"."""

    labels = tuple(LABELS)

    def __init__(self, nlp, name, multi_label: bool):
        self.multi_label = multi_label

    def __call__(self, doc):
        text, pair, aspect = read_input(doc)
        words = (text[slice(*aspect)] if aspect else pair or text).split()
        doc.cats = dict(zip(LABELS, map(float, words[:3]), strict=True))
        return doc


Language.factory(
    "reads_scores",
    default_config={"multi_label": False},
    assigns=["doc.cats"],
    func=ReadsScores,
)


def make_model(multi_label=False):
    nlp = spacy.blank("xx")
    nlp.add_pipe("reads_scores", config={"multi_label": multi_label})
    return nlp


def spell(scores):
    return " ".join(f"{x:.4f}" for x in scores)


@pytest.fixture(scope="module")
def drawn():
    """Rows whose labels are drawn by their scores, which are thus calibrated."""
    generator = np.random.default_rng(0)
    scores = generator.dirichlet([1, 1, 1], 1200).round(4)
    gold = generator.multinomial(1, scores / scores.sum(1, keepdims=True)).argmax(1)
    rows = [
        {"text": spell(x), "label": LABELS[y], "event": "abc"[i % 3]}
        for i, (x, y) in enumerate(zip(scores, gold, strict=True))
    ]
    return rows, scores, gold


def test_the_scores_equal_scikit_learns(drawn):
    rows, scores, gold = drawn
    found = evaluate(make_model(), rows, group_column="event").to_json()
    predicted = scores.argmax(1)
    order = [LABELS.index(x["label"]) for x in found["labels"]]
    assert found["macro_f1"] == pytest.approx(
        metrics.f1_score(gold, predicted, average="macro")
    )
    assert (
        found["macro_f1_interval"]["low"]
        < found["macro_f1"]
        < found["macro_f1_interval"]["high"]
    )
    assert found["macro_auc"] == pytest.approx(
        metrics.roc_auc_score(np.eye(3)[gold], scores)
    )
    assert (
        found["confusion"]
        == metrics.confusion_matrix(gold, predicted, labels=order).tolist()
    )
    groups = {
        name: metrics.f1_score(gold[i::3], predicted[i::3], average="macro")
        for i, name in enumerate("abc")
    }
    assert {x["group"]: x["macro_f1"] for x in found["groups"]} == pytest.approx(groups)
    assert found["new_group"]["lowest"] == pytest.approx(found["groups"][0]["macro_f1"])
    sureness = np.sort(scores.max(1)[predicted != gold])[::-1]
    assert [x["confidence"] for x in found["errors"]] == pytest.approx(sureness[:50])


def test_too_much_confidence_shows(drawn):
    rows, scores, _ = drawn
    sharp = scores**8 / (scores**8).sum(1, keepdims=True)
    bold = [row | {"text": spell(x)} for row, x in zip(rows, sharp, strict=True)]
    fair, unfair = (
        evaluate(make_model(), x).to_json()["calibration"] for x in (rows, bold)
    )
    assert fair["error"] < 0.04 < 0.2 < unfair["error"]


@pytest.mark.parametrize("form", ["lists", "cells", "columns"])
def test_several_labels_a_row_need_no_flag(form):
    texts = ["0.5 0.9 0.1", "0.49 0.2 0.1", "0.1 0.1 0.7", "0.6 0.1 0.2"]
    gold = [["food", "water"], ["food"], ["shelter"], []]
    write = {
        "lists": lambda x: {"label": x},
        "cells": lambda x: {"label": ";".join(x)},
        "columns": lambda x: {label: int(label in x) for label in LABELS},
    }[form]
    rows = [{"text": x, **write(y)} for x, y in zip(texts, gold, strict=True)]
    evaluation = evaluate(make_model(multi_label=True), rows)
    found = evaluation.to_json()
    assert (found["rows"], found["accuracy"]) == (4, 0.5)
    assert found["macro_f1"] == pytest.approx((0.5 + 1 + 1) / 3)
    assert found["confusion"][0] == [[1, 1], [1, 1]]
    assert [(x["labelled"], x["predicted"]) for x in found["errors"]] == [
        ([], ["food"]),
        (["food"], []),
    ]
    assert "Wrongly given" in evaluation.to_html()


@pytest.mark.parametrize("kind", ["pair", "aspect"])
def test_pairs_and_aspects(kind):
    rows = [
        {"text": "0.8 0.1 0.1 but 0.1 0.7 0.2", kind: part, "label": label}
        for part, label in [("0.8 0.1 0.1", "food"), ("0.1 0.7 0.2", "water")]
    ]
    assert evaluate(make_model(), rows).to_json()["macro_f1"] == 1


def test_a_second_classifier_in_the_pipeline_takes_no_part():
    model = make_model()
    other = model.add_pipe("textcat_multilabel")
    other.add_label("urgent")
    model.initialize()
    rows = [
        {"text": "0.4 0.3 0.3", "label": "food"},
        {"text": "0.3 0.4 0.3", "label": "water"},
    ]
    found = evaluate(model, rows).to_json()
    assert (found["accuracy"], found["multi_label"], model.disabled) == (1, False, [])


def test_what_the_scores_hide_is_said():
    rows = [
        {"text": "0.1 0.1 0.8", "label": "food"},
        {"text": "0 1 0", "label": "Water"},
    ]
    model = make_model()
    model.meta["normnet_training"] = {
        "data_digest": digest_texts(read_labelled(rows).examples)
    }
    text = evaluate(model, rows).to_text()
    assert 'Never predicted: "food"' in text
    assert 'not in macro F1: "shelter"' in text
    assert "trained on these very texts" in text


def test_the_json_keeps_its_form():
    texts = ["0.8 0.1 0.1", "0.3 0.6 0.1", "0.2 0.1 0.7"]
    rows = [
        {
            "text": f"{texts[i % 3]} row {i}",
            "label": LABELS[i % 3 * (i < 18)],
            "event": i % 2,
        }
        for i in range(20)
    ]
    others = [{"text": "Another row", "label": "food"}]
    found = evaluate(
        make_model(), rows, trained_on=[others], group_column="event"
    ).to_json()
    rounded, frozen = (
        json.loads(x, parse_float=lambda x: round(float(x), 6))
        for x in (json.dumps(found), SAMPLE.read_text("utf-8"))
    )
    assert {key: rounded[key] for key in frozen} == frozen


@pytest.fixture
def command(cli, drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_model().to_disk("model")
    Path("data.jsonl").write_text(to_jsonl(drawn[0][:60]))
    return lambda *arguments: cli("evaluate", *arguments)


def test_the_command_prints_a_table_or_json(command, tmp_path):
    table = command("model", "data.jsonl", "-o", "a.json").out
    result = command(
        tmp_path / "model", tmp_path / "data.jsonl", "--json", "-o", "a.html"
    )
    found = json.loads(result.out)
    assert found == json.loads(Path("a.json").read_text())
    assert f"Macro F1: {100 * found['macro_f1']:.1f} (" in table
    assert table in result.err
    assert str(tmp_path) not in Path("a.html").read_text("utf-8")


def test_users_text_stays_text(command, drawn):
    hostile = f"{HOSTILE}\x1b[2J"
    rows = [
        {
            "text": f"{x['text']} {hostile}",
            "label": x["label"],
            "g": x["event"] + hostile,
        }
        for x in drawn[0][:60]
    ]
    rows[0]["label"] = hostile
    Path("<b>.jsonl").write_text(to_jsonl(rows))
    flags = ["--group-column", "g", "--labels", ",".join([*LABELS, hostile])]
    result = command("model", "<b>.jsonl", *flags, "-o", "-")
    page = Page(result.out)
    assert {"svg", "circle"} <= page.names
    assert not page.names & {"script", "img", "b", "link", "src", "href", "onerror"}
    assert HOSTILE in page.text
    assert "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing", "data.jsonl"], "neither a spaCy pipeline"),
        (["model", "data.jsonl", "--label-column", "event"], "--label-map"),
        (["model", "data.jsonl", "--group-column", "month"], "no column 'month'"),
        (["model", "a.html"], "overwrite the input"),
    ],
)
def test_a_failure_leaves_the_old_page(command, arguments, message):
    Path("a.html").write_text("old")
    assert message in command(*arguments, "-o", "a.html").error
    assert Path("a.html").read_text() == "old"


def sure_rows(*counts):
    """Make rows from triples: a confidence in "food", and how many are right and wrong."""
    return [
        {"text": f"{p} {1 - p} 0 row {label} {i}", "label": label}
        for p, right, wrong in counts
        for label, count in (("food", right), ("water", wrong))
        for i in range(count)
    ]


def test_the_threshold_keeps_the_most_rows_at_the_wanted_precision():
    rows = sure_rows((0.99, 10, 0), (0.9, 7, 3), (0.8, 20, 0), (0.6, 2, 8))
    evaluation = evaluate(make_model(), rows)
    coverage = evaluation.to_json()["coverage"]
    points = [
        (x["threshold"], x["coverage"], x["precision"]) for x in coverage["curve"]
    ]
    assert points == [
        (0.99, 0.2, 1),
        (0.9, 0.4, 0.85),
        (0.8, 0.8, 0.925),
        (0.6, 1, 0.78),
    ]
    assert coverage["reached"] == coverage["curve"][2]
    assert "--min-confidence 0.8. That keeps 80.0% of the rows" in evaluation.to_text()
    assert "92.5 (80.1 to 97.4)" in evaluation.to_html()

    predicted = predict(make_model(), rows, min_confidence=0.8)
    kept = [x["prediction"] == x["label"] for x in predicted if x["prediction"]]
    assert (len(kept), np.mean(kept)) == (40, 0.925)


def test_a_few_right_rows_do_not_make_a_threshold():
    evaluation = evaluate(make_model(), sure_rows((0.99, 3, 0), (0.7, 10, 10)))
    assert evaluation.to_json()["coverage"]["reached"] is None
    assert "No least confidence gives a precision of 90%" in evaluation.to_text()
    with pytest.raises(ValueError, match="wanted_precision"):
        evaluate(make_model(), sure_rows((0.9, 1, 1)), wanted_precision=90)


def test_rows_out_of_scope_count_as_errors():
    rows = [*sure_rows((0.9, 12, 0)), {"text": "0.4 0.3 0.3", "label": "Other"}]
    with pytest.raises(ValueError, match="lacks: 'Other'"):
        evaluate(make_model(), rows)
    found = evaluate(make_model(), rows, out_of_scope="other", wanted_precision=1)
    assert found.to_json()["coverage"]["reached"]["rows"] == 12
    assert found.to_json()["coverage"]["curve"][-1]["precision"] == 12 / 13
    assert (found.to_json()["rows"], found.to_json()["macro_f1"]) == (12, 1)


def test_of_many_labels_the_worst_and_the_most_confused_are_shown():
    names = [f"intent_{i:02}" for i in range(30)]
    rows = [{"text": f"{x} {i}", "label": x} for x in names for i in range(4)]
    slips = {f"intent_29 {i}": "intent_28" for i in range(3)} | {
        "intent_27 0": "intent_00"
    }
    found = evaluate(lambda texts: [slips.get(x, x.split()[0]) for x in texts], rows)
    labels, pairs, _ = found.to_text().split("\n\n")
    assert labels.splitlines()[2].startswith("intent_29")
    assert labels.endswith("the 10 worst of 30 labels.")
    assert [x.split() for x in pairs.splitlines()[2:]] == [
        ["intent_29", "intent_28", "3"],
        ["intent_27", "intent_00", "1"],
    ]
    page = found.to_html()
    assert "intent_29" in page.partition("<details>")[0]
    assert (
        "intent_29" in page.partition("The most confused pairs")[2].partition("<h3>")[0]
    )
    assert 'class="confusion"' not in page
