"""`label` in a pseudo-terminal, whose screen an emulator draws."""

import os
import signal
import sys
from pathlib import Path

import pexpect
import pyte
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from prompt_toolkit.validation import ValidationError

from spacy_normnet import train
from spacy_normnet.base.inputs import TextInput
from spacy_normnet.io.rows import Row
from spacy_normnet.workflows.answers import LabelSet, Question
from spacy_normnet.workflows.terminal import AnswerReader, Terminal, assign_keys

from .conftest import read_csv

CARDS = LabelSet(("card_lost", "card_arrival", "top_up", "Top up failed"), False)
NEEDS = LabelSet(("food", "water", "shelter"), True)


class Screen:
    """The command, running in a terminal of 100 columns."""

    def __init__(self, *arguments):
        environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        command = ["-m", "spacy_normnet", "label", *arguments]
        self.child = pexpect.spawn(
            sys.executable, command, env=environment, dimensions=(200, 100), timeout=120
        )
        self.screen, self.raw = pyte.Screen(100, 200), b""
        self._stream = pyte.ByteStream(self.screen)

    def type(self, keys, until=b">"):
        """Type keys, wait for the next prompt or another text, and return the screen."""
        self.child.send(keys)
        for pattern in [b"Row ", until] if until == b">" else [until]:
            self.child.expect_exact(pattern)
            self.raw += (received := self.child.before + self.child.after)
            self._stream.feed(received)
        return "\n".join(line.rstrip() for line in self.screen.display)


def answers():
    return [x["label"] for x in read_csv("out.csv")]


@pytest.mark.slow
def test_a_person_labels_skips_undoes_is_cut_off_and_goes_on():
    old = [
        {"text": f"Tram {i} was {x}.", "label": x}
        for i, x in enumerate(["ok", "slow"] * 5)
    ]
    train(old, "model", learner="linear", hide="none")
    hostile = "\x1b]0;owned\x07\x1b[2J\x9b31m <b>\u202e".replace(">", "")
    Path("in.txt").write_text(
        "".join(f"Bus {i} {hostile}\n" for i in range(9)), "utf-8"
    )
    command = ["model", "in.txt", "-o", "out.csv", "-n", "4", "--format", "text"]

    first = Screen(*command)
    shown = first.type("")
    assert r"\x1b]0;owned\x07\x1b[2J\x9b31m <b\u202e" in shown
    assert " 1  ok   2  slow" in shown
    first.type("2")
    assert answers() == ["slow"]
    first.type("\r")
    first.type("\x1a")
    shown = first.type("\x1a")
    texts = [line for line in shown.splitlines() if line.startswith("Bus")]
    assert (texts[3], texts[4]) == (texts[1], texts[0])
    assert answers() == []
    first.type("1")
    assert "Row 3 of 4" in first.type("+broken\r")
    first.child.kill(signal.SIGKILL)
    first.child.wait()
    assert answers() == ["ok", "broken"]
    assert first.screen.title == ""
    assert b"\x1b[2J" not in first.raw

    second = Screen(*command)
    assert "Row 3 of 4" in second.type("")
    second.type("3")
    second.type("\x03", b"3 row(s) are labelled")
    assert second.child.wait() == 0
    assert answers() == ["ok", "broken", "broken"]


@pytest.mark.parametrize(
    ("labels", "keys", "expected"),
    [
        (NEEDS, "31\r", ("shelter", "food")),
        (NEEDS, "wat;+tools\r", ("water", "tools")),
        (NEEDS, "none\r", ()),
        (NEEDS, "\r", None),
        (
            LabelSet(tuple(f"code {i}" for i in range(10, 40)), False),
            "code\r 27\r",
            ("code 27",),
        ),
        (LabelSet(("0", "1"), False), "1", ("1",)),
    ],
)
def test_keys_give_labels(labels, keys, expected, monkeypatch):
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    question = Question(
        Row("", {}), TextInput("Tea and soup", aspect=(0, 3)), labels, 1, 1
    )
    with create_pipe_input() as pipe, create_app_session(pipe, DummyOutput()):
        pipe.send_text(keys)
        assert Terminal().ask(question) == expected


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("lost", "card_lost"),
        ("arr card", "card_arrival"),
        ("TOP_UP", "top_up"),
        ("+Card_Lost", "card_lost"),
    ],
)
def test_a_search_with_one_match_is_an_answer(typed, expected):
    assert AnswerReader(CARDS).read(typed) == (expected,)


@pytest.mark.parametrize(
    ("typed", "problem"),
    [
        ("card", "2 labels match"),
        ("refund", "No label matches"),
        ("+?", "new label's name"),
    ],
)
def test_an_unclear_line_is_no_answer(typed, problem):
    with pytest.raises(ValidationError, match=problem):
        AnswerReader(CARDS).read(typed)


def test_no_digit_stands_for_another_number():
    labels = LabelSet(("-1", "0", "1", "a"), False)
    assert assign_keys(labels) == {"b": "-1", "0": "0", "1": "1", "a": "a"}
