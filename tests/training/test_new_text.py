from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import spacy

from spacy_normnet import train
from spacy_normnet.training.adaptation import invariant_projection, self_train

from .conftest import NEW, OLD, best, result, unlabelled


def accuracy(nlp, rows):
    docs = nlp.pipe(x["text"] for x in rows)
    return np.mean([best(x) == y["label"] for x, y in zip(docs, rows, strict=True)])


@pytest.mark.slow
def test_the_default_encoder_gains_on_a_new_storm(cache):
    seen, scored = unlabelled(NEW[::2]), NEW[1::2]
    plain = train(OLD, hide="none", learner="embeddings", cache=cache)
    adapted = train(OLD, new=seen, learner="embeddings", cache=cache)
    assert result(adapted)["new_rows"] == len({x["text"] for x in seen})
    assert accuracy(adapted, scored) > accuracy(plain, scored)


def test_the_drift_of_names_is_removed_from_the_words(cache):
    plain, adapted = (
        train(OLD, new=x, learner="linear", cache=cache)
        for x in (None, unlabelled(NEW))
    )
    plain, adapted = (x.get_pipe("classifier")._classifier for x in (plain, adapted))
    assert np.array_equal(plain.word_head.weights, adapted.word_head.weights)
    # The old storms' names spoke for "storm", and the new text has none of them.
    assert np.diff(adapted.word_head.bias) > np.diff(plain.word_head.bias) + 0.05


def test_a_row_in_two_files_counts_once_with_its_label(cli):
    Path("old.csv").write_text(
        "text,label\n"
        + "".join(f"the {x} is {y},{y}\n" for x in "abcdefgh" for y in ("good", "bad"))
    )
    Path("new.txt").write_text("@a is bad ass\nb is bad ass\nc is bad ass\nd is fine\n")
    Path("filled.csv").write_text(
        "text;label\n'@a is bad ass;Good\nb is bad ass;good\nd is fine;\n"
    )
    options = ("--new", "new.txt", "--new", "filled.csv", "--learner", "linear")
    printed = cli("train", "old.csv", "-o", "model", *options).out
    assert "Trained on 2 labelled new rows too. Adapted to 2 unlabelled" in printed
    assert best(spacy.load("model")("z is bad ass")) == "good"


def test_a_head_behind_the_projection_pays_for_what_hiding_moves():
    changes = np.random.default_rng(0).normal(size=(100, 3)) * [0.5, 0, 0]
    projection = invariant_projection(changes)
    kept = np.linalg.norm(np.eye(3) @ projection, axis=1)
    assert kept[0] < 0.2
    assert kept[1:] == pytest.approx(1)


@pytest.mark.parametrize("share", [0.5, 0.15, 0.0])
def test_self_training_finds_the_new_boundary_whatever_the_shares(share):
    generator = np.random.default_rng(0)
    gold = generator.random(1000) < share
    signs = 2.0 * gold - 1
    vectors = generator.normal(size=(1000, 20)) * 0.2
    vectors[:, 0] += 0.4 * signs
    # The old model sees only a noisy trace of what parts the new rows.
    logits = np.outer(signs + generator.normal(size=1000), [-0.5, 0.5])
    data = SimpleNamespace(
        multi_label=False,
        labels="ab",
        source=[0, 1],
        gold=np.arange(2),
        unlabelled=range(500),
    )
    correction = self_train(vectors[:500], logits[:500], data)
    before, after = (
        (x[500:].argmax(1) == gold[500:]).mean()
        for x in (logits, logits + correction(vectors))
    )
    assert after > before + 0.05
