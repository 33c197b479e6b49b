"""The `speed` setting."""

import json

import numpy as np
import pytest

from spacy_normnet.encoders.batches import Variant
from spacy_normnet.scoring import speeds
from spacy_normnet.scoring.joint_masks import mask_jointly
from spacy_normnet.scoring.runner import Runner

from ..tiny import TEXTS

DOCUMENT = " ".join(TEXTS)


@pytest.fixture
def passes(monkeypatch):
    """Lists the model's inputs, each as the variants that share it."""
    seen, losses = [], Runner.losses
    monkeypatch.setattr(
        Runner, "losses", lambda self, x: seen.extend(x) or losses(self, x)
    )
    return seen


def scores_of(nlp, text=DOCUMENT):
    return {x.text: x._.variability for x in nlp(text).noun_chunks}


def test_lean_gives_the_same_slots_without_scoring_what_can_get_none(make_nlp, passes):
    config = {"protected_phrases": ["Changsha"]}
    exact = make_nlp(**config)(TEXTS[0])
    assert len(passes) == 4
    lean = make_nlp(speed="lean", **config)(TEXTS[0])
    assert len(passes) == 5
    assert lean._.slots == exact._.slots
    first, *others = (x._.variability for x in lean.noun_chunks)
    assert first == pytest.approx(next(exact.noun_chunks)._.variability, abs=1e-4)
    assert others == [None] * 3


def test_lean_scores_pronouns_for_a_rule_that_takes_them(make_nlp):
    assert None not in scores_of(make_nlp(speed="lean", replace="chunk")).values()


def test_fast_shares_passes_and_is_exact_near_the_threshold(
    make_nlp, passes, monkeypatch
):
    monkeypatch.setitem(speeds.SPEEDS, "fast", speeds.Speed(gap=8, redo=(1e-3, 1e-3)))
    exact = scores_of(make_nlp())
    count = len(passes)
    passes.clear()
    joint = scores_of(make_nlp(speed="fast"))
    assert len(passes) < count / 2
    phrase = max(exact, key=lambda x: abs(exact[x] - joint[x]))
    assert joint[phrase] != pytest.approx(exact[phrase], abs=1e-3)
    redone = scores_of(make_nlp(speed="fast", threshold=joint[phrase]))
    assert redone[phrase] == pytest.approx(exact[phrase], abs=1e-4)
    assert sum(redone[x] != pytest.approx(joint[x], abs=1e-4) for x in joint) == 1


def test_int8_shares_fewer_passes_unless_the_speed_is_fastest(make_nlp, passes):
    def count(speed, precision):
        passes.clear()
        make_nlp({"precision": precision}, speed=speed, threshold=-9)(DOCUMENT)
        return len(passes)

    assert count("faster", "int8") > count("faster", "float32")
    assert count("fastest", "int8") == count("fastest", "float32")


def test_shared_scores_stay_out_of_exact_ones_and_of_calibration(
    make_nlp, tmp_path, passes
):
    exact = scores_of(make_nlp())
    model = {"cache": str(tmp_path), "precision": "float32"}
    nlp = make_nlp(model, speed="fastest")
    joint = scores_of(nlp)
    assert any(
        x and x != pytest.approx(exact[key], abs=1e-3) for key, x in joint.items()
    )
    assert scores_of(make_nlp(model)) == pytest.approx(exact, abs=1e-4)
    passes.clear()
    assert scores_of(nlp) == joint
    assert not passes

    with pytest.warns(UserWarning, match="threshold"):
        one, other = (
            x.get_pipe("normnet").calibrate(x.pipe([DOCUMENT]), on="chunks")
            for x in (nlp, make_nlp())
        )
    assert one == pytest.approx(other, abs=1e-4)


def test_phrases_share_a_pass_only_if_far_apart_and_without_a_rare_piece_in_common():
    ids = np.arange(100)
    ids[[0, 20, 40, 60, 80]] = 1000  # "the"
    ids[61] = ids[1]
    places = [[0, 1], [5], [40, 41], [60, 61]]
    joined = mask_jointly([Variant(ids, 100, np.array(x)) for x in places], 10)
    assert [x.masks.tolist() for x in joined] == [[0, 1, 40, 41], [5, 60, 61]] * 2
    (alone,) = mask_jointly([Variant(ids, 100, np.array([3]))], 10)
    assert alone.joint is None


@pytest.mark.parametrize(
    ("kind", "precision", "used"),
    [
        ("bert", "auto", "int8"),
        ("bert", "float32", "float32"),
        ("electra", "auto", "float32"),
    ],
)
def test_faster_takes_int8_where_it_can_and_the_command_says_so(
    cli, tiny, kind, precision, used
):
    flags = [
        "--model",
        tiny(kind),
        "--precision",
        precision,
        "--threshold",
        0,
        "--device",
        "cpu",
    ]
    result = cli("normalize", "-", "--speed", "faster", *flags, stdin=TEXTS[0].encode())
    assert f"Scoring on cpu in {used}." in result.err
    assert (
        json.loads(result.out)["normalized_text"]
        == 'Great "A", but we flew to "B" for it.'
    )


def test_an_unknown_speed_is_refused(make_nlp):
    with pytest.raises(ValueError, match="exact, lean, fast"):
        make_nlp(speed="quick")
