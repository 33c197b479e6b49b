import csv
import datetime
import json
from pathlib import Path

import pyarrow
import pytest
import spacy
from pyarrow import parquet
from spacy.tokens import DocBin, Span

from spacy_normnet import SlotMap

from ..conftest import HARD_INPUTS
from .conftest import parse_jsonl, to_jsonl

RECORDS = [
    {"id": 1, "text": "The kiln cracked.", "tags": ["a"]},
    {"id": 2, "text": ""},
    {"id": 3, "text": None, "late": True},
    {"id": 4, "text": "=SUM(A1) broke\nthe café."},
]


def read_docs(path):
    return list(DocBin().from_disk(path).get_docs(spacy.blank("en").vocab))


def test_jsonl_keeps_its_rows_and_keys_and_restores(normalize, cli):
    Path("in.jsonl").write_text(to_jsonl(RECORDS))
    result = normalize("in.jsonl")
    rows = parse_jsonl(result.out)
    assert [row["normalized_text"] for row in rows[:3]] == ['"A" cracked.', "", None]
    assert SlotMap.from_json(rows[0]["slots"]) == {"A": "The kiln"}
    assert parse_jsonl(cli("restore", "-", stdin=result.out.encode()).out) == RECORDS


def test_plain_text_from_standard_input(normalize, cli):
    text = "The kiln cracked.\n\nRun!\n"
    assert normalize("-", "-o", "out.jsonl", stdin=text.encode()).error is None
    assert cli("restore", "out.jsonl", "-o", "back.txt").error is None
    assert Path("back.txt").read_text() == text
    assert sorted(path.name for path in Path().iterdir()) == ["back.txt", "out.jsonl"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_a_pair_comes_back_through_every_format(normalize, cli, suffix):
    table = 'Q1,label,Q2\r\n@tom fixed the kiln.,-1,"The kiln, and ""a roof""."\r\n,0,Tea\r\n'
    Path("in.csv").write_text(table, newline="")
    normalize("in.csv", "--column", "q1", "--pair-column", "q2", "-o", f"out.{suffix}")
    cli("restore", f"out.{suffix}", "-o", "back.jsonl")
    restored = parse_jsonl(Path("back.jsonl").read_text())
    assert restored == list(csv.DictReader(table.splitlines()))


def test_a_pair_shares_its_slots(normalize):
    pair = {"a": "The kiln cracked.", "b": "Tom fixed the kiln."}
    result = normalize(
        "-", "--column", "a", "--pair-column", "b", stdin=to_jsonl([pair]).encode()
    )
    (row,) = parse_jsonl(result.out)
    assert (row["normalized_text"], row["normalized_pair"]) == (
        '"A" cracked.',
        '"B" fixed "A".',
    )


def test_csv_output_has_every_key_and_no_formula(normalize):
    Path("in.jsonl").write_text(to_jsonl(RECORDS))
    normalize("in.jsonl", "-o", "out.csv")
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "text", "tags", "late", "normalized_text", "slots"]
    assert len(rows) == 4
    assert not any(cell.startswith("=") for row in rows for cell in row)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_hard_inputs_restore_without_their_text_column(normalize, cli, suffix):
    cases = parse_jsonl(HARD_INPUTS.read_text())
    normalize(HARD_INPUTS, "-o", f"out.{suffix}")
    with Path(f"out.{suffix}").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="," if suffix == "csv" else "\t"))
    with Path("slots.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, ["normalized_text", "slots"], extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerows(rows)
    cli("restore", "slots.csv", "-o", "back.jsonl")
    restored = parse_jsonl(Path("back.jsonl").read_text(encoding="utf-8"))
    assert restored == [{"text": case["text"]} for case in cases]


def test_restore_fills_edited_and_generated_text(normalize, cli):
    (row,) = parse_jsonl(normalize("-", stdin=b"Tom fixed the kiln.").out)
    row.update(normalized_text='"A" sold "B".', answer='Ask "A", not "C".')
    stdin = to_jsonl([row]).encode()
    assert (
        json.loads(cli("restore", "-", stdin=stdin).out)["text"] == "Tom sold the kiln."
    )
    filled = json.loads(cli("restore", "-", "--column", "answer", stdin=stdin).out)
    assert filled == {**row, "answer": 'Ask Tom, not "C".'}


def test_docs_keep_their_own_annotation(normalize):
    doc = spacy.blank("en")("Tom fixed the kiln.")
    doc.ents, doc.cats = [Span(doc, 3, 4, "OVEN")], {"good": 1.0}
    doc.spans["protected"] = [doc[:1]]
    DocBin(docs=[doc]).to_disk("in.spacy")
    normalize("in.spacy", "-o", "out.spacy")
    (out,) = read_docs("out.spacy")
    assert out._.normalized_text == 'Tom fixed "A".'
    assert ([e.label_ for e in out.ents], out.cats) == (["OVEN"], {"good": 1.0})
    (row,) = parse_jsonl(normalize("in.spacy").out)
    assert (row["cats"], row["normalized_text"]) == ({"good": 1.0}, 'Tom fixed "A".')


def test_rows_become_parsed_docs_and_come_back(normalize, cli):
    Path("in.jsonl").write_text(to_jsonl(RECORDS))
    normalize("in.jsonl", "-o", "out.spacy")
    assert [chunk._.slot for chunk in read_docs("out.spacy")[0].noun_chunks] == ["A"]
    assert parse_jsonl(cli("restore", "out.spacy").out) == RECORDS


def test_a_folder_of_shards_keeps_its_names_and_types(normalize):
    Path("in/sub").mkdir(parents=True)
    table = pyarrow.table(
        {"day": [datetime.date(2020, 1, 2)], "text": ["The kiln cracked."]}
    )
    parquet.write_table(table, "in/a.parquet")
    Path("in/sub/b.jsonl").write_text(to_jsonl(RECORDS))
    Path("in/empty.jsonl").touch()
    Path("in/_SUCCESS").touch()
    assert normalize("in", "-o", "out").error is None
    written = parquet.read_table("out/a.parquet")
    assert written.select(["day", "text"]) == table
    assert written["normalized_text"].to_pylist() == ['"A" cracked.']
    assert len(parse_jsonl(Path("out/sub/b.jsonl").read_text(encoding="utf-8"))) == 4
    assert Path("out/empty.jsonl").read_text() == ""


@pytest.mark.parametrize("path", ["in.txt", "-"])
def test_another_language_is_refused(cli, path):
    text = "Die Lieferung kam leider kaputt an, und niemand hat mir geantwortet.\n"
    Path("in.txt").write_text(text)
    assert "de_core_news_sm" in cli("normalize", path, stdin=text.encode()).error


def test_names_and_values_need_no_masked_lm(cli, normalize):
    stdin = b"Maria Lopez wrote from maria@firm.example about the kiln."
    result = cli("normalize", "-", "--names", stdin=stdin)
    text = json.loads(result.out)["normalized_text"]
    assert text == "PERSON_1 wrote from EMAIL_1 about the kiln."
    result = cli("normalize", "-", "--names", "--speed", "fast", stdin=stdin)
    assert "Leave out --speed" in result.error
    assert "slots of its own" in normalize("-", "--names", stdin=stdin).error


def test_flags_set_the_component(cli, normalize, tiny):
    stdin = b"Great food arrived."
    flags = ("--model", tiny("bert"), "--threshold", 0, "--replace", "chunk")
    result = cli("normalize", "-", *flags, stdin=stdin)
    assert json.loads(result.out)["normalized_text"] == '"A" arrived.'
    result = normalize("-", "--threshold", 99, "--precision", "float32", stdin=stdin)
    assert json.loads(result.out)["normalized_text"] == "Great food arrived."


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"text": "a" * 100_001}, "line 301: the text has 100,001 characters"),
        ({"text": 5}, "line 301: 'text' must be a string"),
        ({"body": "a"}, "line 301: there is no column 'text'"),
        ({"text": "\ud83d"}, "line 301: 'text' has half of a surrogate pair"),
        ({"text": "a", "slots": 1}, "already has a column 'slots'"),
    ],
)
def test_a_bad_row_is_refused_before_any_model_loads(cli, last, message):
    Path("in.jsonl").write_text(to_jsonl([{"text": "Tea"}] * 300 + [last]))
    Path("out.jsonl").write_text("good")
    assert (
        message
        in cli("normalize", "in.jsonl", "-o", "out.jsonl", "--pipeline", "none").error
    )
    assert Path("out.jsonl").read_text() == "good"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["normalize", "nothing.csv"], "No such file or directory: 'nothing.csv'"),
        (["normalize", "in.txt", "-o", "out.docx"], "Cannot tell which format"),
        (["normalize", "in.txt", "-o", "out.txt"], "no room for more"),
        (["normalize", "in.txt", "--format", "pdf"], "Unknown format 'pdf'"),
        (["normalize", "in.txt", "--encoding", "klingon"], "Unknown encoding"),
        (["normalize", "in.txt", "--pipeline", "none"], "'none' is neither"),
        (["normalize", "in.txt", "--device", "tpu"], "Unknown device"),
        (["normalize", "."], "give -o a folder outside it"),
        (["restore", "in.txt"], "no column 'slots'"),
    ],
)
def test_mistakes_get_a_message(cli, arguments, message):
    Path("in.txt").write_text("The kiln cracked.")
    assert message in cli(*arguments).error
    assert [path.name for path in Path().iterdir()] == ["in.txt"]
