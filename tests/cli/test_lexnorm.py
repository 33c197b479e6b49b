import csv
from pathlib import Path

import pytest

from ..lexnorm.corpus import make_posts, to_norm
from .conftest import parse_jsonl

GOLD = 'u\tyou\n#ppl\t#ppl\nscreen\tscreenshot\nshot\t\n\ngonna\tgoing to\n"\t"\n\n'
WORDS = 'u\n#ppl\nscreen\nshot\n\ngonna\n"\n'


@pytest.fixture
def apply(cli, saved_lexnorm):
    return lambda *x, **y: cli("lexnorm", "apply", *x, "--pipeline", saved_lexnorm, **y)


def test_train_apply_evaluate(cli):
    Path("train.norm").write_text(to_norm(make_posts(120)))
    Path("gold.norm").write_text(GOLD + "xq\twhy\n\n")
    assert (
        cli("lexnorm", "train", "train.norm", "--lang", "en", "-o", "p").error is None
    )
    cli("lexnorm", "apply", "gold.norm", "--pipeline", "p", "-o", "out.norm")
    result = cli(
        "lexnorm", "evaluate", "gold.norm", "out.norm", "--train", "train.norm"
    )
    assert result.out.splitlines() == [
        "ERR: 80.00",
        "Precision: 100.00",
        "Recall: 80.00",
        "Leave-as-is baseline: 0.00",
        "MFR baseline: 80.00",
    ]


@pytest.mark.parametrize(
    "content",
    [
        GOLD.encode(),
        WORDS.encode(),
        GOLD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOLD.replace("\t\n", "\n").replace("\n\n", "\n\t\n\n").encode("utf-16"),
    ],
)
def test_the_format_is_written_exactly_however_it_was_saved(apply, content):
    Path("in.norm").write_bytes(content)
    assert apply("in.norm").out == GOLD
    assert apply("-", "--format", "norm", stdin=content).out == GOLD


def test_other_formats_get_a_column(apply):
    Path("in.csv").write_text("id,text,more\n1,u like ppl,ppl\n2,,u\n")
    assert apply("in.csv", "--pair-column", "more").out.splitlines() == [
        "id,text,more,standard_text,standard_pair",
        "1,u like ppl,ppl,you like people,people",
        "2,,u,,you",
    ]


def test_a_norm_file_is_written_in_the_format_that_the_output_names(apply):
    Path("in.norm").write_text("u\tyou\nlike\tlike\nppl\tfolk\n\n")
    for name in ("out.jsonl", "out.csv", "out.tsv", "out.pred"):
        assert apply("in.norm", "-o", name).error is None
    row = {"text": "u like ppl", "standard_text": "you like people"}
    assert parse_jsonl(Path("out.jsonl").read_text()) == [
        {**row, "forms": ["you", "like", "folk"]}
    ]
    (cells,) = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert row.items() <= cells.items()
    for name in ("out.tsv", "out.pred"):
        assert Path(name).read_text() == "u\tyou\nlike\tlike\nppl\tpeople\n\n"


def test_without_a_pipeline_the_shipped_ranker_is_used(cli):
    (row,) = parse_jsonl(cli("lexnorm", "apply", "-", stdin=b"so goooood\n").out)
    assert row == {"text": "so goooood", "standard_text": "so good"}


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        (
            GOLD,
            GOLD.replace("gonna", "wanna"),
            "line 6 has 'gonna', but b.norm, line 6",
        ),
        (GOLD, GOLD.replace("\n\ng", "\ng"), "the end of a post"),
        (GOLD, GOLD + "a\ta\n", "has 2 posts, but b.norm has 3"),
        (GOLD, WORDS, "no second column"),
        (GOLD, "", "holds no words"),
        (GOLD, "a\tb\tc\n", "line 1: expected a word"),
        ("a\ta\n", "a\tb\n", "ERR is not defined. b.norm changes 1 of its 1 words"),
    ],
)
def test_evaluate_names_what_is_wrong(cli, gold, predicted, message):
    Path("a.norm").write_text(gold)
    Path("b.norm").write_text(predicted)
    assert message in cli("lexnorm", "evaluate", "a.norm", "b.norm").error


def test_a_bad_line_leaves_the_old_output(apply):
    Path("in.norm").write_text(GOLD + "\tno word\n")
    Path("out.norm").write_text("old")
    assert "line 9" in apply("in.norm", "-o", "out.norm").error
    assert Path("out.norm").read_text() == "old"


GERMAN = "Die Lieferung kam leider kaputt an und ich bin damit nicht zufrieden"


@pytest.mark.parametrize(("format", "space"), [("norm", "\n"), ("text", " ")])
def test_another_language_is_not_respelt_as_english(cli, apply, format, space):
    stdin, flags = GERMAN.replace(" ", space).encode(), ("-", "--format", format)
    assert "--lang de" in cli("lexnorm", "apply", *flags, stdin=stdin).error
    assert "--lang de" in apply(*flags, stdin=stdin).error
    assert apply(*flags, "--lang", "en", stdin=stdin).error is None


def test_gold_docs_are_read_like_their_norm_file(cli):
    Path("gold.norm").write_text(GOLD)
    Path("out.norm").write_text(GOLD.replace("you", "u"))
    cli("convert", "gold.norm", "-o", "gold.spacy")
    assert "ERR: 75.00" in cli("lexnorm", "evaluate", "gold.spacy", "out.norm").out
    flags = ("gold.norm", "out.norm", "--format")
    assert "ERR: 75.00" in cli("lexnorm", "evaluate", *flags, "norm").out
    assert "norm or spacy" in cli("lexnorm", "evaluate", *flags, "csv").error
