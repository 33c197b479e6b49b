"""The whole loop as a user runs it: train, predict, label a few, train again, check."""

import csv
import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pytest
import spacy
from spacy.training import Example
from weasel.util import load_project_config

from spacy_normnet import predict
from spacy_normnet.base.doc_inputs import make_input
from spacy_normnet.base.inputs import TextInput
from spacy_normnet.textcat import strategies as ways
from spacy_normnet.workflows.model import LoadedClassifier

from ..conftest import ROOT
from .conftest import read_csv

DISHES = ["soup", "coffee", "pizza", "crème brûlée", "salad", "bread"]
OPENINGS = ["", "Well, ", "=Sadly ", "@Ann ", "-Today "]


class Task(NamedTuple):
    """How the reviews are laid out, and the flags that tell `train` so."""

    text: str = "text"
    label: str = "label"
    second: str | None = None
    flags: tuple[str, ...] = ()

    def make_rows(self, city):
        rows = []
        for opening in OPENINGS:
            for i, dish in enumerate(DISHES):
                mood = ["lovely", "awful"][(i + len(opening)) % 2]
                row = {self.text: f"{opening}The {dish} in {city} was {mood}."}
                if self.second:
                    row[self.second] = dish
                label = str(int(mood == "lovely"))
                if "--label-separator" in self.flags:
                    label = ";".join([mood, *["drink"] * (dish == "coffee")])
                rows.append({**row, "id": f"{city}{len(rows)}", self.label: label})
        return rows


TASKS = {
    "text": Task(
        "review", "mood", None, ("--column", "review", "--label-column", "mood")
    ),
    "pair": Task(second="topic", flags=("--pair-column", "topic")),
    "aspect": Task(second="dish", flags=("--aspect-column", "dish")),
    "several": Task(
        "review",
        "tags",
        None,
        ("--column", "review", "--label-column", "tags", "--label-separator", ";"),
    ),
}


@pytest.fixture(autouse=True)
def shared_parser(monkeypatch, parser):
    monkeypatch.setattr(ways.PhraseFinder, "_nlp", parser)


@pytest.fixture
def run(cli):
    def run(*arguments):
        result = cli(*arguments)
        assert result.error is None, result.error
        return result

    return run


def write_csv(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def write_inputs(task):
    """Write old.csv with labels and new.csv without, and give the withheld ones by ID."""
    write_csv("old.csv", task.make_rows("Paris"))
    new = task.make_rows("London")
    truth = {row["id"]: row.pop(task.label) for row in new}
    write_csv("new.csv", new)
    return truth


def fill_in(path, truth, saved_as=None):
    """Label every other row, and save as Excel does in Germany, or as a workbook."""
    rows = read_csv(path)
    assert {row["label"] for row in rows} == {""}
    for row in rows[::2]:
        row["label"] = truth[row["id"]].title()
    if saved_as is None:
        write_csv(path, rows, "utf-8-sig", delimiter=";")
    else:
        book = openpyxl.Workbook()
        for cells in (rows[0], *(row.values() for row in rows)):
            book.active.append([int(x) if x.isdigit() else x or None for x in cells])
        book.save(saved_as)
    return {row["id"] for row in rows[::2]}


@pytest.mark.parametrize(
    ("learner", "kind"),
    [
        *(("embeddings", kind) for kind in TASKS),
        ("linear", "aspect"),
        *(("transformer", kind) for kind in TASKS),
    ],
)
def test_the_loop(cli, run, tiny, learner, kind):
    task = TASKS[kind]
    truth = write_inputs(task)
    train = ["train", "old.csv", "-o", "model", "--learner", learner, *task.flags]
    train += ["--hide", "none", *["--encoder", tiny("bert")] * (learner != "linear")]
    train += ["--new", "new.csv", *["--steps", 2] * (learner == "transformer")]
    run(*train)

    summary = run("predict", "model", "new.csv", "-o", "out.csv", "--explain").err
    assert "in training" in summary
    assert "London 100%" in summary
    for row, predicted in zip(read_csv("new.csv"), read_csv("out.csv"), strict=True):
        assert list(predicted) == [*row, "prediction", "confidence", "reasons"]
        assert row.items() <= predicted.items()
        assert 0.5 <= float(predicted["confidence"]) <= 1
        whole = f"{row[task.text]} {row.get(task.second)}"
        assert all(x["phrase"] in whole for x in json.loads(predicted["reasons"]))

    run("suggest", "model", "new.csv", "-o", "to_label.csv", "-n", 10)
    filled = "to_label.xlsx" if learner == "linear" else None
    labelled = fill_in("to_label.csv", truth, filled)
    report = run(*train, "--new", filled or "to_label.csv").out
    assert "5 labelled new rows" in report
    assert "25 unlabelled new rows" in report

    again = ["suggest", "model", "new.csv", "--random", "-o"]
    assert cli(*again, "to_label.csv").error
    run(*again, "rest.csv", "--exclude", filled or "to_label.csv")
    rest = {row["id"] for row in read_csv("rest.csv")}
    assert (len(rest), rest & labelled) == (20, set())
    write_csv("checked.csv", task.make_rows("London"))
    found = json.loads(run("evaluate", "model", "checked.csv", "--json").out)
    assert found["rows"] == 25
    assert "5 more row(s) are not scored" in found["notes"][-1]
    assert learner == "transformer" or found["macro_f1"] > 0.6
    if kind != "several":  # There a blank cell is a row to which no label applies.
        scores = run("evaluate", "model", filled or "to_label.csv").out
        assert "trained on these very texts" in scores


@pytest.mark.parametrize("factory", ["textcat", "textcat_multilabel"])
def test_spacys_own_classifiers(run, factory):
    truth = write_inputs(Task())
    nlp = spacy.blank("en")
    model = {
        "@architectures": "spacy.TextCatBOW.v3",
        "exclusive_classes": factory == "textcat",
        "ngram_size": 1,
        "no_output_layer": False,
        "length": 1024,
    }
    nlp.add_pipe(factory, config={"model": model})
    examples = [
        Example.from_dict(
            nlp.make_doc(x["text"]), {"cats": {y: x["label"] == y for y in "01"}}
        )
        for x in read_csv("old.csv")
    ]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.1
    for _ in range(10):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk("model")

    run("predict", "model", "new.csv", "-o", "out.jsonl", "--explain")
    for row in map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines()):
        assert row["prediction"] in (truth[row["id"]], [truth[row["id"]]])
        assert row["reasons"][0]["phrase"].endswith(("lovely", "awful"))
    run("suggest", "model", "new.csv", "-o", "checked.csv", "-n", 10, "--random")
    checked = [x | {"label": truth[x["id"]]} for x in read_csv("checked.csv")]
    write_csv("checked.csv", checked)
    assert "Macro F1: 100.0" in run("evaluate", "model", "checked.csv").out


@pytest.mark.parametrize("kind", ["text", "pair", "aspect"])
def test_docs_of_one_token_get_the_pipelines_own_scores(run, kind):
    task = TASKS[kind]
    write_inputs(task)
    run("train", "old.csv", "-o", "m", "--learner=linear", "--hide=none", *task.flags)
    model = LoadedClassifier("m")
    item = TextInput(
        " The  soup wasn't\nlovely ",
        "soup" if kind == "pair" else None,
        (6, 10) if kind == "aspect" else None,
    )
    doc = make_input(model.reader, item)
    assert len(doc) <= 2
    assert model.score([doc]) == [model.nlp(make_input(model.nlp, item)).cats]


def test_int8_gives_nearly_the_same_confidence(run, tiny):
    pytest.importorskip("onnxruntime")
    write_inputs(Task())
    learner = ["--learner", "embeddings", "--encoder", tiny("bert")]
    run("train", "old.csv", "-o", "model", "--hide", "none", *learner)
    exact, fast = (
        [row["confidence"] for row in predict("model", "new.csv", precision=x)]
        for x in (None, "int8")
    )
    assert fast != exact
    assert fast == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize("dev", ["", "dev.csv"])
def test_the_project_for_users_data(run, tmp_path, dev):
    task = TASKS["text"]
    truth = write_inputs(task)
    write_csv("dev.csv", task.make_rows("Berlin"))
    Path("old.csv").rename("my data.csv")
    shutil.copy(ROOT / "examples/own_data/project.yml", ".")
    variables = {"data": "my data.csv", "dev": dev, "learner": "linear"}
    variables |= {"text": task.text, "label": task.label, "to_label": 8, "to_check": 12}
    overrides = {f"vars.{key}": value for key, value in variables.items()}
    config = load_project_config(tmp_path, overrides=overrides)
    scripts = {command["name"]: command["script"] for command in config["commands"]}

    def run_workflow(workflow):
        for name in config["workflows"][workflow]:
            for command in scripts[name]:
                run(*shlex.split(command)[1:])

    run_workflow("start")
    assert fill_in("to_label.csv", truth).isdisjoint(fill_in("to_check.csv", truth))
    run_workflow("improve")
    first, second = (predict(f"models/{x}", "new.csv") for x in ("first", "second"))
    assert first != second
    assert len(read_csv("predictions.csv")) == len(truth)
    assert Path("reports/second.html").exists()
