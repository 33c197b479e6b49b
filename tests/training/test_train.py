"""Choosing what to hide, and what `train` reports and saves."""

import json
import random
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.cli.package import package

import spacy_normnet
from spacy_normnet.textcat import strategies as ways
from spacy_normnet.training import run
from spacy_normnet.training.calibration import Calibration

from .conftest import NEW, OLD, ROWS, best, result, rows, unlabelled

train = partial(spacy_normnet.train, learner="linear")


def test_the_command_hides_names_and_saves_a_pipeline_that_stands_alone(cli, cache):
    assert cli("example", "-o", "storms.csv").error is None
    assert "exists already" in cli("example", "-o", "storms.csv").error
    options = ("--group-column", "event", "--learner", "linear", "--cache", cache)
    printed = cli("train", "storms.csv", "-o", "model", *options).out
    nlp = spacy.load("model")
    found = result(nlp)
    assert printed == f"{found['table']}\n\n{found['summary']}\n"
    assert list(found["ways"]) == ["none", "names", "random"]
    assert (found["hide"], found["evidence"]["kind"]) == ("names", "groups")
    shares = [found["ways"][way]["share"] for way in ("names", "random")]
    assert shares[0] == pytest.approx(shares[1], abs=0.06)
    assert nlp.pipe_names == ["classifier"]
    assert best(nlp("Roads are flooded after Storm Brisa.")) == "storm"

    # The interval is for one more storm, so it reaches past those that were seen.
    new = found["ways"]["names"]["new"]
    lowest, highest = new["f1_spread"]
    assert new["f1_gain"]["low"] < lowest < highest < new["f1_gain"]["high"]

    Path("packages").mkdir()
    package(Path("model"), Path("packages"), create_sdist=False)
    (meta,) = Path("packages").glob("*/meta.json")
    assert json.loads(meta.read_bytes())["requirements"][-1].startswith("spacy-normnet")
    for file in Path("model/classifier").rglob("*.*"):
        assert file.name in ("features.json.gz", "model.safetensors")


def test_the_test_data_is_only_reported_on(cache):
    flipped = [
        x | {"label": "other" if x["label"] == "storm" else "storm"} for x in NEW
    ]
    first, second = (train(OLD, dev=NEW, test=x, cache=cache) for x in (NEW, flipped))
    assert result(first)["evidence"]["kind"] == "dev"
    assert result(first)["ways"] == result(second)["ways"]
    assert first("Trees are down.").cats == second("Trees are down.").cats
    scores = result(first)["scores"]["test"]
    assert {"none", "random", "none, boundary moved"} < set(scores)
    assert scores["none, boundary moved"]["f1"] > scores["none"]["f1"]
    assert scores["none, boundary moved"]["auc"] == pytest.approx(scores["none"]["auc"])
    assert result(second)["scores"]["test"]["none"]["f1"] < 0.2


def test_test_rows_that_were_trained_on_are_not_scored():
    found = result(train(OLD, test=[*OLD, *NEW], hide="none"))
    assert sum(x["support"] for x in found["labels"]["test"]) == len(NEW)


def test_without_evidence_names_are_hidden(cache):
    found = result(train(OLD, test=NEW, cache=cache))
    assert (found["hide"], found["evidence"]) == ("names", None)
    assert found["scores"]["test"]["names"]["f1_gain"]["value"] > 0.01


def test_names_are_kept_where_they_are_the_signal():
    def posts(template):
        return [
            {"text": template.format(name, i), "label": topic}
            for topic, name in [("north", "Norway"), ("south", "Italy")]
            for i in range(15)
        ]

    found = result(train(posts("We flew to {} {}"), dev=posts("They love {} {}")))
    assert found["hide"] == "none"
    assert "does not clearly help" in found["summary"]


def test_hiding_nothing_needs_no_parser(monkeypatch):
    monkeypatch.setattr(ways.PhraseFinder, "_nlp", None)
    found = result(train(OLD, hide="none", dev=NEW))
    assert 0.5 < found["scores"]["dev"]["none"]["f1"] < 1
    assert "as asked" in found["summary"]


@pytest.mark.parametrize("way", ["names", "nouns", "shortcuts", "unpredictable"])
def test_each_way_weakens_a_name(way, make_nlp, monkeypatch):
    monkeypatch.setattr(ways.PhraseFinder, "_nlp", make_nlp())
    uncalibrated = Calibration([1.0, 1.0], None, {})
    monkeypatch.setattr(run, "calibrate_model", lambda *_: uncalibrated)
    data = [
        {"text": f"We met {name} {i} times, and it was {label}.", "label": label}
        for name, label in [("Nadia", "good"), ("Maria", "bad")]
        for i in range(20)
    ]
    raw, hidden = (train(data, hide=x)("Nadia").cats["good"] for x in ("none", way))
    assert 0.5 < hidden < raw


def test_each_label_is_reported_and_one_that_is_never_predicted_is_named():
    data = [
        {"text": f"it was {word} {i}", "label": word}
        for word in ("good", "bad")
        for i in range(20)
    ]
    unsure = [{"text": f"so so {word}", "label": "unsure"} for word in ("hm", "eh")]
    test = [x | {"text": x["text"] + " too"} for x in data]
    nlp = train(data + unsure, test=test, hide="none")
    found = result(nlp)
    assert found["labels"]["test"][0] == {
        **{"label": "bad", "precision": 1, "recall": 1, "f1": 1},
        **{"support": 20, "predicted": 20},
    }
    assert "Never predicted on the test rows: 'unsure'" in found["summary"]
    assert "precision" in found["table"]
    assert nlp.meta["performance"]["cats_f_per_type"]["good"]["r"] == 1


def test_confidence_matches_accuracy_in_domain():
    chooser = random.Random(0)

    def draw(count):
        for _ in range(count):
            words = chooser.sample(range(-15, 16), 6)
            label = "ab"[sum(words) + chooser.gauss(0, 8) > 0]
            yield {"text": " ".join(f"w{x + 15}" for x in words), "label": label}

    train(list(draw(800)), "model", hide="none", learner="linear")
    fresh = list(draw(1500))
    docs = list(spacy.load("model").pipe(x["text"] for x in fresh))
    right = np.mean([best(x) == y["label"] for x, y in zip(docs, fresh, strict=True)])
    assert np.mean([max(x.cats.values()) for x in docs]) == pytest.approx(
        right, abs=0.03
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (rows(*"aaa"), {}, "only one label, 'a'"),
        (rows(*"aabcd"), {}, "3 of 5 rows have a label that no other row has"),
        (rows(*"aabb", text="Hi"), {}, "have the same text"),
        (rows(*"aabb"), {"group_column": "g"}, "the groups equal the labels"),
        (rows(*"aabb"), {"group_column": "event"}, "no column 'event'"),
        (rows(*"aabb"), {"dev": NEW}, "storm"),
        (rows(*"aabb"), {"test": NEW}, "storm"),
        (rows(*"aabb"), {"new": NEW}, "storm"),
        (OLD, {"dev": OLD[:9]}, "9 of its 9 rows have a text that is in the training"),
        (OLD, {"test": OLD}, "says nothing of new data"),
        (OLD, {"new": OLD}, "Every row of .* is in the training data too"),
        (OLD, {"new": ["It rains."]}, "Give texts as rows"),
        (
            [{"text": x, "a": i % 2, "b": 1} for i, x in enumerate("wxyz")],
            {"multi_label": ["a", "b"], "new": [{"text": "v", "a": 1}]},
            "some of the labels' columns, but not 'b'",
        ),
        (OLD, {"new": [[]]}, "holds no rows"),
        (OLD, {"new": [rows("storm"), rows("other")]}, "same text .* another label"),
        (OLD, {"new": [{"text": "Der Sturm hat das Dach abgedeckt"}]}, "is in German"),
        (OLD, {"dev": rows("storm", "storm")}, "cannot tell models apart"),
        (OLD, {"dev": rows("storm", "other", pair="Hi")}, "has pairs, but"),
        (OLD, {"hide": "verbs"}, "Use one of: auto, none"),
        (OLD, {"speed": "fast"}, "is for --hide unpredictable"),
        (OLD, {"learner": "forest"}, "Unknown learner"),
        (OLD, {"steps": 5}, "neither --encoder nor --steps"),
        (OLD, {"learner": "embeddings", "steps": 5}, "is for --learner transformer"),
    ],
)
def test_bad_input_is_named_before_any_model_loads(monkeypatch, data, options, message):
    monkeypatch.setattr(run, "make_learner", None)
    with pytest.raises(ValueError, match=message):
        train(data, "model", **options)
    assert list(Path().iterdir()) == []


def test_it_says_when_there_was_nothing_to_hide():
    plain = [
        {"text": f"it was {x} " * i, "label": x}
        for i in range(1, 9)
        for x in ("ok", "bad")
    ]
    assert "found nothing to hide" in result(train(plain))["summary"]


def test_groups_with_one_label_are_no_evidence(cache):
    some = [x for x in OLD if x["event"] == "Orsolo" or x["label"] == "storm"]
    assert result(train(some, group_column="event", cache=cache))["evidence"] is None


def test_groups_in_mixed_case_are_the_same_groups(cache):
    mixed = [
        x | {"event": x["event"].lower()} if i % 2 else x for i, x in enumerate(ROWS)
    ]
    first, second = (
        result(train(x, group_column="event", cache=cache))["ways"]["names"]["new"][
            "f1"
        ]
        for x in (ROWS, mixed)
    )
    assert first == pytest.approx(second, abs=0.01)


def test_with_groups_the_interval_is_for_one_more_group(cache):
    found = result(train(ROWS, group_column="event", learner="linear", cache=cache))
    scores = found["ways"]["names"]["new"]
    (lowest, highest), gain = scores["f1_spread"], scores["f1_gain"]
    assert gain["low"] < lowest < gain["value"] < highest < gain["high"]
    assert "groups ran from" in found["summary"]


def test_a_label_with_one_text_spoils_no_other_label():
    stop = [{"text": "STOP", "label": "unsubscribe"}] * 10
    nlp = train(OLD + stop, learner="linear", hide="none")
    assert np.mean([max(nlp(x["text"]).cats.values()) for x in OLD]) > 0.9
    assert "Never predicted" not in result(nlp)["summary"]
    both = train(stop + rows("a", "a", text="Hi"), learner="linear", hide="none")
    assert best(both("STOP")) == "unsubscribe"


def test_it_says_when_unlabelled_rows_were_of_no_use():
    nlp = train(OLD, new=unlabelled(NEW), learner="linear", pipeline="blank:xx")
    assert (result(nlp)["hide"], result(nlp)["adapted_rows"]) == ("none", 0)
    assert "cannot learn from them with nothing hidden" in result(nlp)["summary"]


def test_new_text_may_be_in_a_lesser_language_of_the_training_data():
    german = "Der Sturm hat in der Nacht das Dach von unserem Haus abgedeckt, sagt {}"
    old = OLD[:40] + [{"text": german.format(i), "label": "storm"} for i in range(12)]
    new = [{"text": german.format("sie")}]
    assert result(train(old, new=new, learner="linear", hide="none"))["new_rows"] == 1


def test_labels_keep_their_own_spelling():
    labels = ["投诉\uff08物流\uff09", "Lob"]
    nlp = train(rows(*labels, *labels), hide="none", learner="linear")
    assert set(nlp("Hi").cats) == set(labels)


def test_paths_and_numpy_integers_are_taken_and_no_input_is_overwritten():
    spacy.blank("en").to_disk("mine")
    options = {"pipeline": Path("mine"), "seed": np.int64(3), "missing": [-1]}
    nlp = train(rows(0, 0, 1, 1, -1), "model", **options)
    assert (sorted(nlp("Hi").cats), result(nlp)["seed"]) == (["0", "1"], 3)
    with pytest.raises(ValueError, match="would overwrite the input 'mine'"):
        train(OLD, "mine", pipeline="mine")
