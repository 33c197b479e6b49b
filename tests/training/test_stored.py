"""What `train` stored in versions 2 and 3 of its formats still opens, and scores the same.

Never rewrite the samples to make a test pass. Their encoder has random weights.
"""

import json
from itertools import product

import pytest
import spacy

from spacy_normnet import make_aspect, make_pair

from ..conftest import ROOT
from .conftest import result

SAMPLES = ROOT / "tests/data"
# Long enough for two windows, and with letters in a compatibility form.
TEXT = "The \uff54ea in Paris was slow, " + "and the soup was ok, " * 15 + "Tom says."


def describe(folder, name):
    nlp = spacy.load(SAMPLES / folder / name, exclude=["tokenizer", "vocab"])
    inputs = {
        "linear": TEXT,
        "pair": make_pair(nlp, TEXT, "Is the tea slow?"),
        "aspect": make_aspect(nlp, TEXT, 4, 7),
    }
    return {"cats": nlp(inputs[name]).cats, "hide": result(nlp)["hide"]}


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        *product(["train-v2", "train-v3"], ["linear", "pair", "aspect"]),
        *product(["train-v3-joint"], ["pair", "aspect"]),
    ],
)
def test_a_stored_classifier_gives_the_same_scores(folder, name):
    expected = json.loads((SAMPLES / folder / "expected.json").read_bytes())[name]
    found = describe(folder, name)
    assert found["cats"] == pytest.approx(expected["cats"], rel=5e-3)
    assert found["hide"] == expected["hide"]
