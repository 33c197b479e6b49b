import csv
import json
import random
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
import spacy
from spacy.cli.package import package

from spacy_normnet import make_aspect, make_pair, train
from spacy_normnet.hiding import ways
from spacy_normnet.training import fitting, learners

from ..conftest import ROOT

STORMS = files("spacy_normnet.training") / "storms.csv"
ROWS = list(csv.DictReader(STORMS.read_text("utf-8").splitlines()))
OLD, NEW = (
    [x for x in ROWS if (x["event"] == "Yevka") == new] for new in (False, True)
)
NEW = [x for x in NEW if x["text"] not in {y["text"] for y in OLD}]


@pytest.fixture(autouse=True)
def shared_parser(monkeypatch, parser, tmp_path):
    monkeypatch.setattr(ways.PhraseFinder, "_nlp", parser)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def result(nlp):
    return nlp.meta["normnet_training"]


def best(doc):
    return max(doc.cats, key=doc.cats.get)


def test_the_command_hides_names_and_saves_a_pipeline_that_stands_alone(cli, cache):
    assert cli("example", "-o", "storms.csv").error is None
    assert "exists already" in cli("example", "-o", "storms.csv").error
    run = cli(
        "train",
        "storms.csv",
        "-o",
        "model",
        "--group-column",
        "event",
        "--cache",
        cache,
    )
    nlp = spacy.load("model")
    found = result(nlp)
    assert run.out == f"{found['table']}\n\n{found['summary']}\n"
    assert list(found["ways"]) == ["none", "names", "nouns", "shortcuts", "random"]
    assert (found["hide"], found["evidence"]["kind"]) == ("names", "groups")
    assert found["ways"]["names"]["new"]["f1_gain"]["low"] > 0
    shares = [found["ways"][way]["share"] for way in ("names", "random")]
    assert shares[0] == pytest.approx(shares[1], abs=0.02)
    assert nlp.pipe_names == ["classifier"]
    assert best(nlp("Roads are flooded after Storm Brisa.")) == "storm"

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


def test_without_dev_or_groups_it_invents_names(cache):
    found = result(train(pd.DataFrame(OLD), cache=cache))
    assert found["evidence"]["kind"] == "invented names"
    none = found["ways"]["none"]
    assert none["new"]["f1"] < none["same"]["f1"] - 0.03


def test_shuffled_labels_give_no_reason_to_hide(cache):
    labels = random.Random(0).sample([x["label"] for x in ROWS], len(ROWS))
    rows = [x | {"label": label} for x, label in zip(ROWS, labels, strict=True)]
    found = result(train(rows, group_column="event", cache=cache))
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
    rows = [
        {"text": f"We met {name} {i} times, and it was {label}.", "label": label}
        for name, label in [("Nadia", "good"), ("Maria", "bad")]
        for i in range(20)
    ]
    raw, hidden = (train(rows, hide=x)("Nadia").cats["good"] for x in ("none", way))
    assert 0.5 < hidden < raw


def test_the_linear_learner_reads_pairs_and_aspects():
    nouns = ["soup", "wine", "bread", "tea", "cake", "rice"]
    pairs = [
        {"text": f"We like {a}", "pair": f"We like {b}", "label": int(a == b)}
        for a in nouns
        for b in nouns
    ]
    nlp = train(pairs, "pairs")
    assert [
        best(nlp(make_pair(nlp, "We like jam", f"We like {x}"))) for x in ("jam", "ham")
    ] == ["1", "0"]

    aspects = [
        {
            "text": f"The {a} was good, but as I said the {b} was bad.",
            "aspect": x,
            "label": label,
        }
        for a, b in pairwise(nouns)
        for x, label in ((a, "yes"), (b, "no"))
    ]
    train(aspects, "aspects")
    nlp = spacy.load("aspects")
    text = "The jam was good, but as I said the ham was bad."
    assert [best(nlp(make_aspect(nlp, text, i, i + 3))) for i in (4, 36)] == [
        "yes",
        "no",
    ]


@pytest.mark.slow
def test_the_transformer_learns_a_rare_label(tiny):
    rows = [{"text": f"The soup is ok {i}.", "label": "common"} for i in range(30)]
    rows += [{"text": f"No refund arrived {i}.", "label": "rare"} for i in range(3)]
    train(rows, "model", hide="none", encoder=tiny("bert"), steps=40)
    nlp = spacy.load("model")
    assert [best(nlp(x)) for x in ("The soup is ok.", "No refund arrived.")] == [
        "common",
        "rare",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("dev", "trainings"), [(NEW, [3, 3, 3]), (None, [2, 2, 2, 3])])
def test_an_interrupted_run_keeps_its_finished_models(
    tiny, monkeypatch, dev, trainings
):
    fit, steps = learners.TransformerLearner._train, []

    def counted(self, *arguments):
        steps.append(self.steps)
        if len(steps) == 2:
            raise KeyboardInterrupt
        return fit(self, *arguments)

    monkeypatch.setattr(learners.TransformerLearner, "_train", counted)
    options = {"dev": dev, "encoder": tiny("bert"), "steps": 3}
    with pytest.raises(KeyboardInterrupt):
        train(OLD[:60], "model", **options)
    assert not Path("model").exists()
    del steps[1:]
    steps.append(None)  # In place of the run that was cut short.
    nlp = train(OLD[:60], "model", **options)
    assert [x for x in steps if x] == trainings
    assert [x.name for x in Path().iterdir()] == ["model"]
    assert spacy.load("model")("Hi").cats == pytest.approx(nlp("Hi").cats)


def rows(*labels, **more):
    return [
        {"text": f"Text {i}", "label": x, "g": x, **more} for i, x in enumerate(labels)
    ]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (rows(*"aaa"), {}, "only one label, 'a'"),
        (rows(*"aab"), {}, "only one row with the label 'b'"),
        (rows(*"aabb"), {"group_column": "g"}, "groups of 'g' equal the labels"),
        (rows(*"aabb"), {"group_column": "event"}, "no column 'event'"),
        (
            rows(*"aabb"),
            {"dev": NEW},
            "labels that the training data lacks: other, storm",
        ),
        (rows(*"aabb"), {"test": NEW}, "labels that the training data lacks"),
        (OLD, {"dev": OLD[:9]}, "9 of its 9 rows have a text that is in the training"),
        (OLD, {"dev": rows("storm", "storm")}, "cannot tell models apart"),
        (OLD, {"dev": rows("storm", "other", pair="Hi")}, "has pairs, but"),
        (OLD, {"hide": "verbs"}, "Use one of: auto, none"),
        (OLD, {"learner": "forest"}, "Unknown learner"),
        (OLD, {"learner": "linear", "steps": 5}, "are for --learner transformer"),
    ],
)
def test_bad_input_is_named_before_any_model_loads(monkeypatch, data, options, message):
    monkeypatch.setattr(fitting.Training, "run", None)
    with pytest.raises(ValueError, match=message):
        train(data, "model", **options)
    assert list(Path().iterdir()) == []


def test_it_says_when_there_was_nothing_to_hide_or_to_test():
    plain = [
        {"text": f"it was {x} " * i, "label": x}
        for i in range(1, 9)
        for x in ("ok", "bad")
    ]
    assert "found nothing to hide" in result(train(plain, hide="names"))["summary"]
    assert "could not be tested" in result(train(plain))["summary"]


def test_groups_with_one_label_are_no_evidence(cache):
    some = [x for x in OLD if x["event"] == "Orsolo" or x["label"] == "storm"]
    found = result(train(some, group_column="event", cache=cache))
    assert found["evidence"]["kind"] == "invented names"


def test_the_pipeline_that_finds_phrases_is_not_overwritten():
    spacy.blank("en").to_disk("mine")
    with pytest.raises(ValueError, match="would overwrite the input 'mine'"):
        train(OLD, "mine", pipeline="mine")


def test_the_smallest_file_trains():
    assert sorted(train(rows(*"aabb"))("Hi").cats) == ["a", "b"]


def test_a_stored_linear_classifier_of_version_1_opens():
    nlp = spacy.blank("en")
    component = nlp.add_pipe(
        "linear_classifier", config={"model": {"task": "inference"}}
    )
    folder = ROOT / "tests/data/linear-v1"
    component.from_disk(folder)
    for first, second, cats in json.loads((folder / "expected.json").read_bytes()):
        assert nlp(make_pair(nlp, first, second)).cats == pytest.approx(cats, abs=1e-5)
