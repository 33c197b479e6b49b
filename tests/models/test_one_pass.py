import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from spacy_normnet.models.scoring.one_pass import (
    Distilled,
    OnePassScorer,
    new_student,
    train_student,
)
from spacy_normnet.models.scoring.passages import Passage

from ..tiny import FAST
from .passages import PASSAGES, flat, passage, scorer

CPU = torch.device("cpu")


def one_pass(distilled, margin=0.0, **options):
    result = OnePassScorer(margin, device="cpu", **options)
    result.adopt(distilled)
    return result


def trained(student, teacher, epochs):
    distilled = Distilled(new_student(student), teacher)
    train_student(distilled, PASSAGES, teacher.score(PASSAGES), epochs, CPU)
    return distilled


@pytest.fixture(scope="module")
def distilled(tiny):
    return trained(tiny("bert"), scorer(tiny("bert"), window=64), epochs=5)


@pytest.mark.parametrize("kind", FAST)
def test_a_student_learns_its_teachers_scores_with_any_tokenizer(tiny, kind):
    teacher = scorer(tiny("bert"))
    exact = np.array(flat(teacher.score(PASSAGES)))
    guesses = flat(one_pass(trained(tiny(kind), teacher, 80)).score(PASSAGES, 5.0))
    assert np.abs(guesses - exact).mean() < 0.2 * exact.std()


def test_it_makes_one_pass_whatever_the_batch(distilled):
    model, student = distilled.student.model, one_pass(distilled)
    window = flat(distilled.pieces().phrases(PASSAGES)[4])
    outputs = model(torch.tensor(window[0].ids[None])).logits.flatten()
    expected = [outputs[variant.positions].mean().item() for variant in window]
    assert student.score(PASSAGES, 5.0)[4] == pytest.approx(expected, abs=1e-4)
    assert student.score(PASSAGES[4:5], 5.0)[0] == pytest.approx(expected, abs=1e-4)
    assert one_pass(distilled, precision="int8").score(PASSAGES, 5.0)[
        4
    ] == pytest.approx(expected, abs=0.05)


def test_the_cascade_asks_the_teacher_about_doubtful_phrases_only(
    distilled, monkeypatch
):
    exact = np.array(flat(distilled.teacher.score(PASSAGES)))
    guesses = np.array(flat(one_pass(distilled).score(PASSAGES, 5.0)))
    threshold, margin = np.median(guesses), guesses.std() / 2
    doubtful = abs(guesses - threshold) < margin
    assert 0 < doubtful.sum() < len(guesses)
    asked, score = [], distilled.teacher.score
    monkeypatch.setattr(
        distilled.teacher, "score", lambda some: asked.extend(some) or score(some)
    )
    scores = flat(one_pass(distilled, margin).score(PASSAGES, threshold))
    assert scores == pytest.approx(np.where(doubtful, exact, guesses), abs=1e-4)
    assert sum(len(p.only) for p in asked) == doubtful.sum()


def test_a_redone_score_is_the_teachers_even_in_a_cut_sentence(tiny):
    text = " and ".join(f"the old house {i} near Paris" for i in range(9))
    long = passage(text, *(f"the old house {i}" for i in range(9)))
    teacher = scorer(tiny("bert"), window=20)
    for i, exact in enumerate(teacher.score([long])[0]):
        (scores,) = teacher.score([replace(long, only={i})])
        assert scores.pop(i) == pytest.approx(exact, abs=1e-4)
        assert set(scores) == {None}


def test_calibration_uses_the_teacher(distilled):
    assert one_pass(distilled).score(PASSAGES) == distilled.teacher.score(PASSAGES)


def test_long_nested_and_empty_phrases(distilled):
    long = passage("Tom ordered the soup. " * 40, "Tom", "the soup", "soup")
    scores = one_pass(distilled, 0.1).score([long, Passage("\u200b", [[(0, 1)]])], 5.0)
    assert [score is None for score in flat(scores)] == [False, False, False, True]


def test_saving_and_pickling_keep_both_models(distilled, tmp_path):
    original = one_pass(distilled, 0.2)
    original.to_disk(tmp_path / "saved")
    loaded = OnePassScorer(0.2, device="cpu")
    loaded.from_disk(tmp_path / "saved")
    for copy in (loaded, pickle.loads(pickle.dumps(original))):
        assert copy.load().teacher.window == 64
        for threshold in (None, 5.0):
            assert flat(copy.score(PASSAGES, threshold)) == pytest.approx(
                flat(original.score(PASSAGES, threshold)), abs=1e-5
            )
    (tmp_path / "saved/one_pass.json").write_text('{"version": 2}')
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        loaded.from_disk(tmp_path / "saved")


def test_mistakes_are_named(tiny):
    with pytest.raises(ValueError, match="spacy-normnet distill"):
        OnePassScorer().score(PASSAGES, 5.0)
    with pytest.raises(ValueError, match="margin must be"):
        OnePassScorer(-1)
    with pytest.raises(ValueError, match="albert model, but the student"):
        new_student(tiny("albert"))
