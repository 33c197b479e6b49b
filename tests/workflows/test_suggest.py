import codecs
import json
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from spacy_normnet import predict, suggest
from spacy_normnet.io.loading import read_labelled

from ..cli.conftest import parse_jsonl, to_jsonl
from .conftest import as_rows, make_model, read_csv

RISKY = ["=HYPERLINK(1)", "@Ann fine", "-so cold", "'=fine", "Fine, café\nau lait"]


def texts(rows):
    return [row["text"] for row in rows]


def test_the_choice_spans_batches_and_has_no_duplicates(model):
    sure = [f"Lovely Maria {i}" for i in range(300)]
    rows = as_rows("Cold", "", "Fine tea", "FINE TEA", *sure, "fine  tea", "Tea")
    assert suggest(model, rows, n=3) == [
        {"text": text, "label": ""} for text in ("Tea", "Fine tea", "Cold")
    ]


def test_near_copies_of_one_doubtful_text_do_not_fill_the_sheet(model):
    copies = [f"{i} the parcel is at the depot {i}" for i in range(40)]
    others = [f"{i} fine weather for a long walk {i}" for i in range(40)]
    chosen = texts(suggest(model, as_rows(*copies, *others), n=6))
    assert 2 <= sum(x in others for x in chosen) <= 4


def test_a_large_file_is_sampled(model):
    component = model.get_pipe("keywords")
    component.seen.clear()
    assert len(suggest(model, as_rows(*map(str, range(100))), n=3, sample=20)) == 3
    assert len(component.seen) == 20


@pytest.mark.parametrize("path", ["in.jsonl", "-"])
@pytest.mark.parametrize("flags", [[], ["--random"]])
def test_a_text_with_a_label_anywhere_is_left_out(cli, saved, path, flags):
    rows = [
        {"text": "Tea"},
        {"text": "Cold", "Label": "?"},
        {"text": "Rice", "Label": 0},
    ]
    rows += [{"text": " "}] * 300 + [{"text": "tea", "Label": "good"}]
    Path("in.jsonl").write_text(content := to_jsonl(rows))
    result = cli("suggest", saved, path, "-n", 1, *flags, stdin=content.encode())
    assert parse_jsonl(result.out) == [{"text": "Cold", "Label": ""}]


def test_labels_are_found_in_the_columns_of_training(needs):
    nlp = make_model(columns={"text": "review", "label": "mood"})
    rows = [{"review": "Tea", "mood": "good"}, {"review": "Cold", "mood": ""}]
    assert suggest(nlp, rows) == [{"review": "Cold", "mood": ""}]
    rows = [{"text": "a", "food": 0, "water": ""}, {"text": "b", "label": ["food"]}]
    assert texts(suggest(needs, [*rows, {"text": "c"}])) == ["c"]
    with pytest.raises(ValueError, match="no row to label"):
        suggest(needs, rows)


def test_only_the_label_column_of_training_counts():
    nlp = make_model(columns={"text": "text", "label": "gold"})
    rows = [{"text": "Tea", "label": "good", "gold": ""}]
    assert suggest(nlp, rows) == rows


@pytest.mark.parametrize("empty", [[], "[]", {}])
def test_an_empty_list_needs_a_label(model, needs, empty):
    rows = [{"text": "Tea", "label": empty}, {"text": "Rice", "label": ["food"]}]
    for nlp in (model, needs):
        assert suggest(nlp, rows) == [{"text": "Tea", "label": ""}]


@pytest.mark.parametrize(
    "cells", [{"food": 12.99}, {"food": 1}, {"food": 3, "water": 1}]
)
def test_a_data_column_that_is_named_like_a_label_is_kept(needs, cells):
    assert suggest(needs, [{"text": "a", **cells}]) == [
        {"text": "a", **cells, "label": ""}
    ]


def test_columns_of_0_and_1_get_no_other_label_column(needs, caplog):
    caplog.set_level("INFO", "spacy_normnet")
    suggest(needs, [{"text": "a", "food": "", "water": ""}], "out.csv")
    assert read_csv("out.csv") == [{"text": "a", "food": "", "water": ""}]
    assert "Fill in 'food', 'water' with 0 or 1" in caplog.text


def test_each_aspect_of_a_text_is_a_row_of_its_own(model):
    rows = [{"text": "Tea and soup", "on": x} for x in ("tea", "soup", "Tea")]
    assert [x["on"] for x in suggest(model, rows, aspect_column="on")] == [
        "tea",
        "soup",
    ]


def test_a_random_sample_is_fair_and_shows_no_guess(model):
    rows = predict(model, as_rows(*["Tea"] * 20, "Lovely", "Cold", "Not"))
    drawn = [suggest(model, rows, n=2, random=True, seed=i) for i in range(100)]
    counts = Counter(row["text"] for sample in drawn for row in sample)
    assert len(counts) == 4
    assert all(35 <= count <= 65 for count in counts.values())
    assert list(drawn[0][0]) == ["text", "label"]


def test_no_cell_is_a_formula(model):
    lines = [f'"{text}",-1.5,+A1' for text in RISKY]
    Path("in.csv").write_text("\n".join(["text,depth,=note", *lines]), "utf-8")
    suggest(model, "in.csv", "out.csv")
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8)
    for row in read_csv("out.csv"):
        assert not row.pop("text").startswith(tuple("=+-@"))
        assert row == {"depth": "-1.5", "'=note": "'+A1", "label": ""}
    suggest(model, "in.csv", "out.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook("out.xlsx").active.rows][1:]
    assert {(x.value, x.data_type) for x in cells} == {(text, "s") for text in RISKY}


def test_a_half_filled_file_that_excel_saved_holds_the_same_texts(model):
    old = read_labelled([{"text": x, "label": x} for x in ("good", "bad")])
    new = read_labelled(as_rows(*RISKY), like=old, optional=True)
    suggest(model, as_rows(*RISKY), "out.csv")
    cells = zip(texts(read_csv("out.csv")), ["Good ", "bad", "", "", ""], strict=True)
    lines = ["text;label", *(f'"{text}";{label}' for text, label in cells)]
    Path("out.csv").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    filled = read_labelled("out.csv", like=old, optional=True).examples
    assert {x.item.key for x in filled} == {x.item.key for x in new.examples}
    assert [x.labels for x in filled] == [("good",), ("bad",), None, None, None]


def test_labels_are_never_overwritten_and_a_second_round_is_new(cli, saved):
    Path("in.txt").write_text("Tea\nFine\nCold\n")
    command = ["suggest", saved, "in.txt", "-n", 1, "-o"]
    for _ in range(2):
        assert "'good', 'bad'" in cli(*command, "first.jsonl").err
    filled = json.dumps({"text": "Tea", "label": "good"})
    Path("first.jsonl").write_text(filled)
    assert "has labels, which would be lost" in cli(*command, "first.jsonl").error
    assert Path("first.jsonl").read_text() == filled
    cli(*command, "second.csv", "--exclude", "first.jsonl")
    assert texts(read_csv("second.csv")) == ["Fine"]
    assert "no room for a label" in cli(*command, "in.txt.txt").error


@pytest.mark.parametrize(
    "edited",
    [
        "text,label,Sentiment\nTea,,good\nFine,,\n",
        "text,label (pos/neg)\nTea,pos\nFine,\n",
        "text,label\nTea,?\nFine,\n",
        "text,label\nTea with milk,\nFine,\n",
        "text,label\nTea,\n",
    ],
)
def test_no_edited_sheet_is_overwritten(model, edited):
    suggest(model, as_rows("Tea", "Fine"), "out.csv")
    Path("out.csv").write_text(edited)
    with pytest.raises(ValueError, match="exists already"):
        suggest(model, as_rows("Tea", "Fine"), "out.csv")
    assert Path("out.csv").read_text() == edited


def test_a_workbook_with_a_comment_is_not_overwritten(model):
    suggest(model, as_rows("Tea"), "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.active["A2"].comment = openpyxl.comments.Comment("Good, I think", "")
    book.save("out.xlsx")
    with pytest.raises(ValueError, match="exists already"):
        suggest(model, as_rows("Tea"), "out.xlsx")
