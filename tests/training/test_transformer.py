"""The default learner: what it tunes on, what it caches, and how it reads two texts."""

import pickle
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import spacy
import transformers

from spacy_normnet import make_aspect, make_pair, train
from spacy_normnet.models.sentences import SentenceEncoder
from spacy_normnet.training import run
from spacy_normnet.training.learners import transformer

from ..tiny import save_tiny_model
from .conftest import NEW, OLD, best, result, rows, unlabelled
from .test_learners import NEEDS, NOUNS, check_needs


@pytest.fixture
def tunings(monkeypatch):
    """The wordings of the rows, for each time that an encoder is fine-tuned."""
    calls, tune = [], transformer.tune_encoder

    def spy(encoder, wordings, *arguments, **options):
        calls.append(wordings)
        return tune(encoder, wordings, *arguments, **options)

    monkeypatch.setattr(transformer, "tune_encoder", spy)
    return calls


@pytest.mark.parametrize(
    ("data", "encoder"),
    [
        (rows(*"aabb"), "distilbert"),
        (rows(*"ab" * 50), "distilbert"),
        (rows(*"aabb", pair="Hello"), "cross-encoder"),
        (rows(*"aabb", aspect="Text"), "cross-encoder"),
    ],
)
def test_the_default_fine_tunes_the_encoder_for_the_task(
    tiny, monkeypatch, data, encoder
):
    monkeypatch.setattr(transformer, "DEFAULT_ENCODER", tiny("distilbert"))
    monkeypatch.setattr(transformer, "PAIR_ENCODER", tiny("cross-encoder"))
    found = result(train(data, hide="none", pipeline="en_core_web_sm"))
    assert found["learner"] == "transformer"
    assert found["encoder"] == Path(tiny(encoder)).name


def test_tuning_learns_what_frozen_vectors_miss(tiny):
    """No word or pair of words tells the label, which is whether two far words match."""
    words = ["soup", "coffee", "river", "house"]
    data = [
        {"text": f"{a} is {i} in {b}", "label": str(words.index(a) < words.index(b))}
        for a, b in permutations(words, 2)
        for i in range(45)
    ]
    options = {"hide": "none", "encoder": tiny("bert"), "pipeline": "en_core_web_sm"}
    frozen, tuned = (
        train(data, **options, **x).meta["performance"]["cats_macro_auc"]
        for x in ({"learner": "embeddings"}, {"steps": 150})
    )
    assert tuned > max(frozen, 0.99)


def test_it_learns_a_rare_label_and_several_labels(tiny):
    data = [{"text": f"The soup is ok {i}.", "label": "common"} for i in range(30)]
    data += [{"text": f"No refund arrived {i}.", "label": "rare"} for i in range(3)]
    nlp = train(data, hide="none", encoder=tiny("bert"))
    docs = nlp.pipe(["The soup is ok.", "No refund arrived."])
    assert list(map(best, docs)) == ["common", "rare"]
    train(NEEDS, "needs", hide="none", encoder=tiny("bert"))
    check_needs(spacy.load("needs"))


def test_rows_are_tuned_on_raw_and_masked_and_scored_rows_are_not(
    tiny, tunings, monkeypatch
):
    calibrate, scored = run.calibrate_model, set()

    def spy(learner, model, trial, validation):
        scored.update(x.item.text for x in validation.in_domain)
        return calibrate(learner, model, trial, validation)

    monkeypatch.setattr(run, "calibrate_model", spy)
    nlp = train(OLD[:60], hide="names", encoder=tiny("bert"), steps=2)
    (wordings,) = tunings
    raw = {x[0] for x in wordings}
    assert scored
    assert scored == {x["text"] for x in OLD[:60]} - raw
    assert {len(x) for x in wordings} == {1, 2}
    assert result(nlp)["rows"] == 60
    assert "fine-tuned the encoder for 2 steps" in result(nlp)["summary"]


def test_the_tuned_model_keeps_its_word_embeddings_and_the_original_is_unchanged(tiny):
    nlp = train(OLD[:40], hide="none", encoder=tiny("bert"), steps=5)
    tuned = nlp.get_pipe("classifier")._classifier.encoder.checkpoint.model
    original = SentenceEncoder.for_tuning(tiny("bert")).checkpoint.model.state_dict()
    changed = [x for x, y in tuned.state_dict().items() if not y.equal(original[x])]
    assert any(x.startswith("encoder.layer.0") for x in changed)
    assert not any("embeddings" in x for x in changed)


def test_new_text_and_a_few_labels_reuse_the_cached_encoder(tiny, tunings):
    options = {"hide": "names", "encoder": tiny("bert"), "steps": 2, "cache": "cache"}
    first, again = (train(OLD[:60], **options)("Hi").cats for _ in range(2))
    assert first == again
    adapted = train(OLD[:60], new=[*NEW[:3], *unlabelled(NEW[3:30])], **options)
    assert (len(tunings), result(adapted)["adapted_rows"] > 0) == (1, True)
    assert adapted("Hi").cats != first

    train(OLD[:60], new=NEW[:30], **options)
    assert NEW[29]["text"] in {x[0] for x in tunings[1]}
    train(OLD[5:60], **options)
    assert len(tunings) == 3


def test_an_interrupted_run_does_not_tune_again(tiny, tunings, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    options = {"dev": NEW[:30], "encoder": tiny("bert"), "steps": 3}
    with monkeypatch.context() as patch:
        patch.setattr("spacy_normnet.training.run.measure", interrupt)
        with pytest.raises(KeyboardInterrupt):
            train(OLD[:60], "model", **options)
    nlp = train(OLD[:60], "model", **options)
    assert len(tunings) == 1
    assert [x.name for x in Path().iterdir()] == ["model"]
    assert spacy.load("model")("Hi").cats == pytest.approx(nlp("Hi").cats)
    found = result(nlp)
    assert list(found["ways"]) == ["none", "names", "random"]
    assert found["evidence"] == {"kind": "dev", "description": "30 dev rows"}
    assert list(found["scores"]["dev"]) == [found["hide"]]


@pytest.mark.parametrize("task", ["paraphrase", "inference"])
def test_a_pair_is_read_in_both_orders_if_that_scores_better(tiny, monkeypatch, task):
    """The vectors are made up: a text's length shows in them, with noise for each order."""

    def embed(self, pairs):
        noise = [
            np.random.default_rng([*"|".join(x).encode()]).normal(size=32)
            for x in pairs
        ]
        sign = 1 if task == "paraphrase" else -1
        signal = [[a.count("!") + sign * b.count("!")] for a, b in pairs]
        return (np.array(noise) + 0.15 * np.array(signal)).astype(np.float32)

    monkeypatch.setattr(SentenceEncoder, "embed", embed)
    data = [
        {"text": f"Is it {i}{'!' * 2 * (i % 2)}", "pair": "It is", "label": i % 2}
        for i in range(400)
    ]
    nlp = train(data, hide="none", encoder=tiny("cross-encoder"), steps=1)
    assert nlp.config["components"]["classifier"]["model"]["task"] == task
    one, other = (nlp(make_pair(nlp, *x)).cats for x in permutations(["A!!", "B"]))
    assert (one == pytest.approx(other)) == (task == "paraphrase")


def opinions(*labels):
    text = "The {} was fine at the bar {}."
    return [
        {"text": text.format(noun, i), "aspect": noun, "label": label}
        for i, label in enumerate(labels)
        for noun in NOUNS
    ]


@pytest.mark.parametrize(
    ("labels", "is_added"),
    [
        (["good", "good", "bad", "bad", "Neutral"], True),
        (["good", "bad", "neutral", "neutral"], False),
        (["good", "good", "bad", "bad", "other"], False),
    ],
)
def test_bystanders_are_added_where_neutral_aspects_are_few(
    tiny, tunings, labels, is_added
):
    data = opinions(*labels)
    nlp = train(data, hide="none", encoder=tiny("cross-encoder"), steps=1)
    asked = {x[0][1] for x in tunings[0]} - {f"The {x} is good." for x in NOUNS}
    assert bool(asked) == is_added
    assert all("bar" in x for x in asked)
    assert result(nlp)["rows"] == len(data)


def test_an_aspect_is_also_learned_beside_another_opinion(tiny, tunings):
    data = [
        {"text": f"The {noun} {i} was {label}.", "aspect": noun, "label": label}
        for i, label in enumerate(["good", "bad", "neutral"] * 4)
        for noun in NOUNS
    ]
    train(data, hide="none", encoder=tiny("cross-encoder"), steps=1)
    sides = []
    for (raw, asked), *variants in tunings[0]:
        for text, same in variants:
            added = text.replace(raw, "").split()
            assert same == asked
            assert added[1] not in asked
            assert added[-1] in {"good.", "bad."} - {raw.split()[-1]}
            sides.append(text.startswith(raw))
    assert set(sides) == {True, False}
    assert 0.25 < len(sides) / len(tunings[0]) < 0.75


def test_a_cross_encoder_tunes_on_all_rows_but_embeds_only_some(
    tiny, tunings, monkeypatch
):
    embedded, embed = set(), SentenceEncoder.embed

    def spy(self, pairs):
        embedded.update(text for text, _ in pairs)
        return embed(self, pairs)

    monkeypatch.setattr(SentenceEncoder, "embed", spy)
    monkeypatch.setattr(transformer, "_JOINT_ROWS", 120)
    data = rows(*"ab" * 400, *"ccccc", pair="Hello")
    nlp = train(data, hide="none", encoder=tiny("cross-encoder"), steps=1)
    assert result(nlp)["rows"] == len(data)
    assert len(tunings[0]) == pytest.approx(0.8 * len(data), abs=2)
    assert {x["text"] for x in data[-5:]} < embedded
    assert len(embedded) < len(data) / 2


def test_the_lowest_layers_of_a_cross_encoder_stay_fixed(tiny, monkeypatch):
    monkeypatch.setattr(transformer, "_JOINT_FIXED", 0.5)
    name = tiny("cross-encoder")
    train(opinions("a", "b"), "model", hide="none", encoder=name, steps=3)
    before, after = (
        SentenceEncoder.for_tuning(x).checkpoint.model.state_dict()
        for x in (name, "model/classifier/model/encoder")
    )
    changed = [key for key in before if not before[key].equal(after[key])]
    assert {key.split(".")[2] for key in changed} == {"1", "2"}


def test_a_joint_classifier_survives_every_way_of_storing(tiny):
    nlp = train(opinions("a", "b"), "model", encoder=tiny("cross-encoder"), steps=2)
    fresh = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    text = "So slow. " * 200 + "The soup was ok, but not the tea."

    def predict(nlp):
        places = [(text.index(x), text.index(x) + len(x)) for x in ("soup", "tea")]
        return [nlp(make_aspect(nlp, text, *x)).cats["a"] for x in places]

    soup, tea = expected = predict(nlp)
    assert soup != pytest.approx(tea, abs=1e-4)
    for copy in (spacy.load("model"), fresh, pickle.loads(pickle.dumps(nlp))):
        assert predict(copy) == pytest.approx(expected, abs=1e-5)


def test_each_mention_of_an_aspect_is_judged_on_its_own(tiny):
    options = {"hide": "none", "pipeline": "blank:xx", "steps": 1}
    nlp = train(opinions("a", "a", "neutral"), encoder=tiny("cross-encoder"), **options)
    text = "The soup today was ok, but the soup last week was slow."
    first, second = (nlp(make_aspect(nlp, text, i, i + 4)).cats for i in (4, 31))
    assert first != pytest.approx(second, abs=1e-5)


def test_test_rows_are_also_scored_for_the_frozen_controls(tiny):
    options = {"test": NEW, "encoder": tiny("bert")}
    frozen, tuned = (
        result(train(OLD[:60], **options, **x))
        for x in ({"learner": "embeddings"}, {"steps": 20})
    )
    hide, scores = frozen["hide"], tuned["scores"]["test"]
    assert scores[f"{hide}, frozen"] == frozen["scores"]["test"][hide] != scores[hide]
    assert scores["random"] == frozen["scores"]["test"]["random"]
    assert "f1_gain" in scores[hide]


def test_a_decoder_is_not_read_at_its_first_piece(tmp_path):
    auto = transformers.AutoModelForSequenceClassification
    folder = save_tiny_model("gpt2", tmp_path / "gpt2", auto=auto)
    first, second = SentenceEncoder.for_tuning(folder).embed([("a", "b"), ("a", "c")])
    assert not np.allclose(first, second, atol=1e-3)
