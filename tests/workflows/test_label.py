import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count, product
from pathlib import Path

import pytest

from spacy_normnet import label, predict, train
from spacy_normnet.workflows import label as labelling

from ..conftest import ROOT
from ..test_docs import run_python_code
from .conftest import as_rows, make_model, read_csv

# The model knows none of these words, so it is equally unsure of every row.
TOPICS = {"parcel": "bad", "picnic": "good", "invoice": "bad", "sunrise": "good"}
ROWS = as_rows(*(f"{i} {x} {i}" for x in TOPICS for i in range(15)))


def by_topic(row):
    return TOPICS[row["text"].split()[1]]


def interrupt_after(answers):
    calls = count()

    def annotate(row):
        if next(calls) == answers:
            raise ConnectionRefusedError(111, "Connection refused")
        return by_topic(row)

    return annotate


def test_each_answer_moves_on_to_what_is_still_unknown(model):
    rows = label(model, ROWS, n=4, annotator=by_topic)
    assert {x["text"].split()[1] for x in rows} == set(TOPICS)
    assert all(x == {"text": x["text"], "label": by_topic(x)} for x in rows)


def test_the_next_rows_depend_on_the_answers(model):
    rows = as_rows(*(f"{i} {x} {i}" for x in ("fine", "cold") for i in range(20)))
    agreeing, opposing = (
        label(model, rows, n=12, annotator=lambda row, x=x: x) for x in ("good", "bad")
    )
    assert [x["text"] for x in agreeing] != [x["text"] for x in opposing]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.tsv.gz"])
def test_an_interrupted_run_loses_nothing_and_goes_on_alike(model, name):
    whole = label(model, ROWS, n=7, annotator=by_topic)
    with pytest.raises(ConnectionRefusedError) as error:
        label(model, ROWS, name, n=7, annotator=interrupt_after(3))
    assert error.value.filename is None
    assert label(model, ROWS, name, n=7, annotator=interrupt_after(4)) == whole
    assert label(model, ROWS, name, n=5, annotator=interrupt_after(0)) == whole
    assert [x.name for x in Path().iterdir()] == [name]


def test_what_a_person_does_to_the_sheet_is_kept(model):
    lines = ["Text;Label;note", "3 parcel 3;Bad;late", "4 picnic 4;?;ask Ann"]
    Path("out.csv").write_text("\n".join(lines))
    for n in (2, 3):
        label(model, ROWS, "out.csv", n=n, annotator=lambda row: "good")
    saved = Path("out.csv").read_text().splitlines()
    assert saved[:3] == lines
    assert [x.split(";")[1:] for x in saved[3:]] == [["good", ""]] * 2


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("text,label\n3 parcel 3,goood\n", "line 2 is 'goood', which is no label"),
        ("text,good,bad\n3 parcel 3,1,0\n", "holds other work"),
    ],
)
def test_a_sheet_with_a_slip_or_other_columns_is_not_continued(model, content, problem):
    Path("out.csv").write_text(content)
    with pytest.raises(ValueError, match=problem):
        label(model, ROWS, "out.csv", annotator=by_topic)
    assert Path("out.csv").read_text() == content
    with pytest.raises(ValueError, match="whatever else a workbook holds"):
        label(model, ROWS, "out.xlsx", annotator=by_topic)


def test_a_label_that_only_new_rows_taught_is_marked_in_later_rounds_too():
    nlp = make_model(label_shares={"good": 1.0, "bad": 0.0})
    (row,) = label(nlp, ROWS, n=1, annotator=lambda row: "bad")
    assert row["is_new_label"] == "yes"


def test_other_work_is_not_overwritten(model):
    Path("out.csv").write_text(content := "text,label\nAnother text,good\n")
    with pytest.raises(ValueError, match="holds other work"):
        label(model, ROWS, "out.csv", annotator=by_topic)
    with pytest.raises(ValueError, match="would overwrite the input"):
        label(model, "out.csv", "out.csv", annotator=by_topic)
    assert Path("out.csv").read_text() == content


def test_two_runs_do_not_share_an_output(model):
    def start_another(row):
        return label(model, ROWS, "out.csv", annotator=by_topic)

    with pytest.raises(OSError, match="Another process is writing"):
        label(model, ROWS, "out.csv", annotator=start_another)


def test_the_annotator_sees_no_guess_and_skipped_rows_do_not_count(model):
    seen = []

    def annotate(row):
        seen.append(row)
        return None if "parcel" in row["text"] else by_topic(row).upper()

    rows = label(model, predict(model, ROWS), n=50, annotator=annotate)
    assert {tuple(x) for x in seen} == {("text",)}
    assert len(seen) == len({x["text"] for x in seen}) == 60
    assert [x["label"] for x in rows] == list(map(by_topic, rows))
    assert len(rows) == 45


def test_an_annotator_that_only_skips_is_given_up_on(model, monkeypatch):
    monkeypatch.setattr(labelling, "_MOST_SKIPS", 5)
    answers = [None, "?", "Unsure", "", -1, "good"]
    assert label(model, ROWS, annotator=lambda row: answers.pop(0)) == []
    assert answers == ["good"]


@pytest.mark.parametrize(
    "answer",
    [
        "goood",
        "ba",
        "Label: good",
        "I cannot tell",
        "0",
        "It is good.\nI hope",
        ["good", "bad"],
    ],
)
def test_an_answer_that_is_no_label_is_refused(model, answer):
    with pytest.raises(ValueError, match="The answer for"):
        label(model, ROWS, annotator=lambda row: answer)


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
@pytest.mark.parametrize("flags", [False, True])
def test_train_reads_several_labels_none_and_a_new_one(name, flags):
    kinds = {"rice": ["food"], "tap": ["water"], "soup": ["food", "water"], "hello": []}
    old = [
        {"text": f"{i} {x} {i}", "label": y}
        for i, (x, y) in product(range(8), kinds.items())
    ]
    options = {"learner": "linear", "hide": "none"}
    if flags:
        old = [
            {"text": x["text"]} | {y: int(y in x["label"]) for y in kinds["soup"]}
            for x in old
        ]
        options["multi_label"] = kinds["soup"]
    answers = {
        "stew": "food; water",
        "goodbye": [],
        "tent": ["shelter"],
        "well": "Water",
    }
    blank = dict.fromkeys(kinds["soup"] * flags, "")
    new = [{"text": x, **blank} for x in answers]
    rows = label(
        train(old, **options), new, name, annotator=lambda x: answers[x["text"]]
    )
    assert {x["text"]: x["label"] for x in rows} == {
        "stew": ["food", "water"],
        "goodbye": "none",
        "tent": ["shelter"],
        "well": ["water"],
    }
    for source in (rows, name):
        nlp = train(old, new=source, **options)
        assert nlp.meta["normnet_training"]["labelled_new_rows"] == 4
        assert set(nlp("tent").cats) == {"food", "water", "shelter"}
    assert (
        label(make_model({"food": {}, "water": {}}), new, name, annotator=print) == rows
    )


def test_pairs_and_aspects_keep_their_columns():
    nlp = make_model()
    rows = [{"text": "Tea and soup", "on": x, "id": x[0]} for x in ("tea", "soup")]
    for option in ("aspect_column", "pair_column"):
        found = label(nlp, rows, annotator=lambda row: "good", **{option: "on"})
        assert sorted(found, key=str) == [x | {"label": "good"} for x in rows[::-1]]


def test_without_a_terminal_the_command_says_what_to_do(cli, saved):
    Path("in.txt").write_text("Tea\n")
    assert "needs a terminal" in cli("label", saved, "in.txt", "-o", "out.csv").error


def test_the_guides_chat_model_gets_no_names(monkeypatch):
    """The guide's code runs against a stand-in for the chat server."""
    prompts = []

    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompts.append(text := body["messages"][-1]["content"])
            answer = "Slow." if "late" in text else "I cannot tell."
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [{"message": {"content": answer}}]}).encode()
            )

    old = [
        {"text": f"Tram {i} was {x}.", "label": x}
        for i, x in enumerate(["ok", "slow"] * 5)
    ]
    train(old, "model", learner="linear", hide="none")
    Path("new.csv").write_text(
        "text\nNadia Ferro was late.\nWrite to nadia@example.org.\n"
    )
    page = (ROOT / "docs/guides/label.md").read_text(encoding="utf-8")
    (code,) = [
        x for x in re.findall(r"(?s)```python\n(.*?)```", page) if "CHAT_URL" in x
    ]
    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("CHAT_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("CHAT_MODEL", "stand-in")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        try:
            run_python_code(code, {})
        finally:
            server.shutdown()
    assert sorted(prompts) == ["PERSON_1 was late.", "Write to EMAIL_1."]
    assert read_csv("labels.csv") == [
        {"text": "Nadia Ferro was late.", "label": "slow"}
    ]
