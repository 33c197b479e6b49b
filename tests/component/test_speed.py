"""The `speed` setting, and scoring beside parsing."""

import json
import threading

import pytest
import spacy

from spacy_normnet.models.scoring import passages as speeds
from spacy_normnet.models.scoring.runner import Runner
from spacy_normnet.models.scoring.scorer import Scorer

from ..stored.test_version_0_1_0 import SAMPLES
from ..tiny import TEXTS

DOCUMENT = " ".join([*TEXTS, *TEXTS[5:] * 3])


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


def test_the_default_is_exact_on_sentences_and_uses_patches_on_documents(
    make_nlp, passes
):
    auto, exact = make_nlp(), make_nlp(speed="exact")
    assert auto.get_pipe_config("normnet")["speed"] == "auto"
    for text in TEXTS:
        assert scores_of(auto, text) == scores_of(exact, text)
    assert all(x.patch is None for group in passes for x in group)
    expected = scores_of(exact)
    passes.clear()
    scores = scores_of(auto)
    assert len(passes) == 1
    assert scores == pytest.approx(expected, abs=0.5)
    assert scores != pytest.approx(expected, abs=1e-3)


def test_a_score_near_the_threshold_is_redone_exactly(make_nlp, monkeypatch):
    narrow = speeds.SPEEDS["auto"]._replace(redo=(1e-4, 1e-4))
    monkeypatch.setitem(speeds.SPEEDS, "auto", narrow)
    exact, patched = scores_of(make_nlp(speed="exact")), scores_of(make_nlp())
    phrase = max(exact, key=lambda x: abs(exact[x] - patched[x]))
    redone = scores_of(make_nlp(threshold=patched[phrase]))
    assert redone == pytest.approx(patched | {phrase: exact[phrase]}, abs=1e-4)


def test_other_architectures_are_scored_exactly(make_nlp, tiny):
    model = {"name": tiny("modernbert")}
    assert scores_of(make_nlp(model)) == scores_of(make_nlp(model, speed="exact"))


@pytest.mark.filterwarnings("ignore:.W095")
@pytest.mark.parametrize("override", [None, "auto", "lean"])
def test_a_pipeline_saved_without_a_speed_stays_exact(override, tmp_path):
    config = {"components.normnet.speed": override} if override else {}
    nlp = spacy.load(SAMPLES / "normnet", config=config)
    nlp.to_disk(tmp_path)
    for each in (nlp, spacy.load(tmp_path)):
        scorer = each.get_pipe("normnet").model.attrs["scorer"]
        assert scorer.speed == speeds.SPEEDS[override or "exact"]


def test_approximate_scores_stay_out_of_exact_ones_and_of_calibration(
    make_nlp, tmp_path, passes
):
    exact = scores_of(make_nlp(speed="exact"))
    model = {"cache": str(tmp_path), "precision": "float32"}
    nlp = make_nlp(model, speed="fastest")
    patched = scores_of(nlp)
    assert any(
        x and x != pytest.approx(exact[key], abs=1e-3) for key, x in patched.items()
    )
    assert scores_of(make_nlp(model, speed="exact")) == pytest.approx(exact, abs=1e-4)
    passes.clear()
    assert scores_of(nlp) == patched
    assert not passes

    with pytest.warns(UserWarning, match="threshold"):
        one, other = (
            x.get_pipe("normnet").calibrate(x.pipe([DOCUMENT]), on="chunks")
            for x in (nlp, make_nlp())
        )
    assert one == pytest.approx(other, abs=1e-4)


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
    with pytest.raises(ValueError, match="auto, exact, lean, fast"):
        make_nlp(speed="quick")


@pytest.fixture
def as_on_gpu(monkeypatch):
    monkeypatch.setattr(Scorer, "is_on_gpu", True)


@pytest.mark.usefixtures("as_on_gpu")
def test_a_gpu_scores_one_batch_while_the_next_is_read(make_nlp, monkeypatch):
    nlp, score = make_nlp(), Scorer.score
    expected = [nlp(text)._.normalized_text for text in TEXTS]
    is_scoring, is_reading = threading.Event(), threading.Event()

    def slow_score(*arguments):
        is_scoring.set()
        assert is_reading.wait(20)
        return score(*arguments)

    def texts():
        yield from TEXTS[:2]
        assert threading.current_thread() is threading.main_thread()
        assert is_scoring.wait(20)
        is_reading.set()
        yield from TEXTS[2:]

    monkeypatch.setattr(Scorer, "score", slow_score)
    assert [x._.normalized_text for x in nlp.pipe(texts(), batch_size=2)] == expected


@pytest.mark.usefixtures("as_on_gpu")
def test_working_ahead_loses_no_doc_to_a_later_error(make_nlp):
    nlp, failed = make_nlp(), []

    def docs():
        yield nlp.make_doc("Not parsed.")
        yield from nlp.pipe(TEXTS[:2], disable=["normnet"])
        raise OSError("The source broke.")

    normnet = nlp.get_pipe("normnet")
    normnet.set_error_handler(lambda _, __, batch, ___: failed.extend(batch))
    stream = normnet.pipe(docs(), batch_size=1)
    assert [next(stream).text, next(stream).text] == TEXTS[:2]
    assert [x.text for x in failed] == ["Not parsed."]
    with pytest.raises(OSError, match="broke"):
        next(stream)
