import json
from html.parser import HTMLParser
from pathlib import Path

import pytest

from .conftest import to_jsonl

HOSTILE = '"><script>alert(1)</script>{{ 7 * 7 }}<img src=x onerror=alert(1)>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names.update([tag, *dict(attributes)])

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def audit(cli, saved_pipeline, reviews):
    Path("data.jsonl").write_text(to_jsonl(reviews))
    return lambda *arguments: cli("audit", *arguments, "--pipeline", saved_pipeline)


def test_a_report_with_two_models(audit):
    Path("models.py").write_text(
        "def good(texts): return ['good'] * len(texts)\n"
        "def coffee(texts): return ['good' if 'coffee' in t else 'bad' for t in texts]\n"
    )
    models = ("--classifier", "models.py:good", "--classifier", "models.py:coffee")
    result = audit(
        Path("data.jsonl").resolve(), "-o", "a.html", "--json", "a.json", *models
    )
    assert (result.error, result.out) == (None, "")
    assert "1 noun shortcut(s). The strongest: 'coffee'." in result.err
    found = json.loads(Path("a.json").read_text())
    assert [x["phrase"] for x in found["shortcuts"]] == ["coffee"]
    assert found["shortcuts"][0]["examples"][0]["place"].startswith("data.jsonl, line")
    text = Page(Path("a.html").read_text(encoding="utf-8")).text
    assert "The second is worse" in text
    assert f"{found['models'][1]['flips']['value']:.1%}" in text


def test_users_text_stays_text_and_the_page_needs_nothing_else(audit, reviews):
    rows = [
        {"text": f"{row['text']} {HOSTILE}", "label": row["label"] + HOSTILE}
        for row in reviews
    ]
    Path("<b>.jsonl").write_text(to_jsonl(rows))
    page = Page(audit("<b>.jsonl", "--phrase", HOSTILE).out)
    assert {"svg", "mark"} <= page.names
    assert not page.names & {"script", "img", "b", "link", "src", "href", "onerror"}
    assert f"was good. {HOSTILE}" in page.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--json", "a.html"], "must differ"),
        (["--json", "data.jsonl"], "no input file"),
        (["--classifier", "missing"], "neither a spaCy pipeline"),
        (["--classifier", "missing.py:predict"], "missing.py"),
        (["--label-column", "stars"], "cannot find"),
    ],
)
def test_a_failure_leaves_the_old_report(audit, flags, message):
    Path("a.html").write_text("old")
    assert message in audit("data.jsonl", "-o", "a.html", *flags).error
    assert Path("a.html").read_text() == "old"
