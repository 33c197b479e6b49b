"""The user's own columns and annotation come through unchanged."""

import json
from pathlib import Path

import pytest
import spacy
from spacy.tokens import DocBin, Span

from .conftest import to_jsonl
from .test_normalize import read_docs


def test_headings_that_look_like_formulas(normalize, cli):
    original = "@id,@text,+1\r\n7,The kiln cracked.,-1\r\n"
    Path("in.csv").write_bytes(original.encode())
    normalize("in.csv", "--column", "@text", "-o", "out.csv")
    assert cli("restore", "out.csv").out == original


@pytest.mark.parametrize("flags", [[], ["--pair-column", "reply"]])
def test_columns_pass_through_docs(normalize, cli, flags):
    row = {
        "text": "TITLE",
        "review": "The dog ran.",
        "reply": "So?",
        "id": 10**30,
        "l": [1],
    }
    Path("in.jsonl").write_text(to_jsonl([row]))
    normalize("in.jsonl", "--column", "review", *flags, "-o", "docs.spacy")
    normalize("docs.spacy", "-o", "out.jsonl")
    assert json.loads(cli("restore", "out.jsonl").out).items() >= row.items()


def test_span_groups_and_sentences_stay(normalize):
    plain, split = spacy.blank("en").pipe(["Tom fixed the kiln."] * 2)
    plain.spans["sc"] = [Span(plain, 0, 1, "WHO", kb_id="Q1", span_id="first")]
    split[2].is_sent_start = True
    DocBin(docs=[plain, split]).to_disk("in.spacy")
    normalize("in.spacy", "-o", "out.spacy")
    plain, split = read_docs("out.spacy")
    assert [(s.label_, s.kb_id_, s.id_) for s in plain.spans["sc"]] == [
        ("WHO", "Q1", "first")
    ]
    assert [sentence.start for sentence in split.sents] == [0, 2]


def test_no_shard_is_lost(normalize):
    Path("in").mkdir()
    Path("in/part-0").write_text(to_jsonl([{"text": "Tea"}]))
    assert normalize("in", "-o", "out", "--format", "jsonl").error is None
    assert json.loads(Path("out/part-0.jsonl").read_text())["text"] == "Tea"
    Path("in/part-0.jsonl").touch()
    assert "both be written" in normalize("in", "-o", "out", "--format", "jsonl").error
    Path("in/more").symlink_to(Path("out").resolve())
    assert "is not followed" in normalize("in", "-o", "out", "--format", "jsonl").error
