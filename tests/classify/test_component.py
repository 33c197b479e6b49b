import pickle

import pytest
import spacy
from spacy.training import Example
from thinc.api import Adam

from spacy_normnet import make_aspect, make_pair
from spacy_normnet.classify.features import read_features
from spacy_normnet.classify.scorer import score_cats
from spacy_normnet.pipeline.doc_inputs import make_input, read_input
from spacy_normnet.text.inputs import TextInput

TEXT = "The coffee is ok, but the service is slow."


def examples_of(nlp, task):
    """Two that differ only in what the task adds to the text."""
    docs = {
        "text": [nlp.make_doc("The soup."), nlp.make_doc("A letter.")],
        "aspect": [make_aspect(nlp, TEXT, 4, 10), make_aspect(nlp, TEXT, 26, 33)],
        "paraphrase": [make_pair(nlp, "Tom", x) for x in ("the soup", "a letter")],
        "inference": [make_pair(nlp, "Tom is", "old"), make_pair(nlp, "Tom", "is old")],
    }[task]
    for doc, is_ok in zip(docs, (1.0, 0.0), strict=True):
        doc.cats = {"ok": is_ok, "slow": 1 - is_ok}
    return [Example(make_input(nlp, read_input(doc)), doc) for doc in docs]


@pytest.fixture
def make_learner(tiny):
    def make(factory="plm_prompt", task="text", nlp=None, **config):
        nlp = nlp or spacy.blank("en")
        model = {"name": tiny("bert"), "task": task, "device": "cpu"}
        return nlp, nlp.add_pipe(factory, "learner", config={"model": model, **config})

    return make


@pytest.mark.parametrize("task", ["text", "aspect", "paraphrase", "inference"])
@pytest.mark.parametrize("factory", ["plm_prompt", "plm_tuning"])
def test_it_learns_and_keeps_what_it_learned(make_learner, factory, task, tmp_path):
    spacy.util.fix_random_seed(0)
    nlp, _ = make_learner(factory, task)
    examples = examples_of(nlp, task)
    nlp.initialize(lambda: examples, sgd=Adam(0.002))
    for _ in range(300):
        if nlp.update(examples)["learner"] < 0.1:
            break
    nlp.to_disk(tmp_path)
    fresh = make_learner(factory, task)[0].from_bytes(nlp.to_bytes())
    for copy in (nlp, spacy.load(tmp_path), fresh, pickle.loads(pickle.dumps(nlp))):
        first, second = copy.pipe(
            make_input(copy, read_input(eg.reference)) for eg in examples
        )
        assert first.cats["ok"] > 0.7 > 0.3 > second.cats["ok"]
        assert sum(first.cats.values()) == pytest.approx(1)


def test_one_switch_chooses_raw_or_normalized_text(make_nlp):
    nlp = make_nlp()
    doc = nlp(make_aspect(nlp, TEXT, 26, 33))
    assert read_features(doc, "aspect", False) == TextInput(TEXT, aspect=(26, 33))
    assert read_features(doc, "aspect", True) == TextInput(
        '"A" is ok, but "B" is slow.', aspect=(15, 18)
    )
    doc = nlp(make_pair(nlp, "Tom fixed the kiln.", "The kiln is hot."))
    assert read_features(doc, "pair", False) == TextInput(
        "Tom fixed the kiln.", "The kiln is hot."
    )
    assert read_features(doc, "pair", True) == TextInput(
        '"A" fixed "B".', '"B" is hot.'
    )
    with pytest.raises(ValueError, match="annotating_components"):
        read_features(nlp.make_doc(TEXT), None, True)


@pytest.mark.parametrize("task", ["aspect", "inference"])
def test_bare_texts_are_scored_with_their_references_inputs(
    make_learner, make_nlp, task
):
    """That is what `spacy evaluate` hands over."""
    nlp, learner = make_learner(task=task, nlp=make_nlp(), normalized=True)
    examples = examples_of(nlp, task)
    learner.initialize(lambda: examples)
    with pytest.warns(UserWarning, match="gives no cats"):
        bare = [Example(nlp(eg.text), eg.reference) for eg in examples]
    assert bare[0].predicted.cats == {}
    assert (
        learner.score(bare)["cats_accuracy"] == nlp.evaluate(examples)["cats_accuracy"]
    )
    for example, whole in zip(bare, examples, strict=True):
        assert example.predicted.cats == pytest.approx(
            nlp(whole.predicted).cats, abs=1e-5
        )


def test_examples_without_a_label_teach_and_score_nothing(make_learner):
    nlp, learner = make_learner()
    nlp.initialize(lambda: examples_of(nlp, "text"), sgd=Adam(0.1))
    before, unlabelled = nlp(TEXT).cats, [Example.from_dict(nlp.make_doc(TEXT), {})]
    assert nlp.update(unlabelled) == {"learner": 0}
    assert (nlp(TEXT).cats, learner.score(unlabelled)) == (before, {})


@pytest.mark.parametrize(
    ("predicted", "gold", "accuracy"),
    [
        ({"entailment": 0.4, "not_entailment": 0.6}, "neutral", 1),
        ({"entailment": 0.4, "not_entailment": 0.6}, "contradiction", 1),
        ({"entailment": 0.4, "not_entailment": 0.6}, "entailment", 0),
        (
            {"entailment": 0.4, "neutral": 0.3, "contradiction": 0.3},
            "not_entailment",
            1,
        ),
        ({"entailment": 0.1, "neutral": 0.6, "contradiction": 0.3}, "contradiction", 0),
        ({"good": 0.9, "bad": 0.1}, "unheard of", 0),
    ],
)
def test_neutral_and_contradiction_are_rtes_not_entailment(predicted, gold, accuracy):
    example = Example.from_dict(spacy.blank("en")("x"), {"cats": {gold: 1.0}})
    example.predicted.cats = predicted
    assert score_cats([example], list(predicted))["cats_accuracy"] == accuracy


def test_mistakes_are_named(make_learner):
    nlp, learner = make_learner(task="aspect")
    examples = examples_of(nlp, "aspect")
    with pytest.raises(ValueError, match="not initialized"):
        nlp(TEXT)
    with pytest.raises(ValueError, match="at least two labels"):
        nlp.initialize()
    learner.initialize(list, labels=["ok", "old"])
    with pytest.raises(ValueError, match="has 'slow'"):
        nlp.update(examples)
    with pytest.raises(ValueError, match=r"spacy-normnet\.Corpus\.v1"):
        nlp.update([Example(nlp.make_doc(TEXT), examples[0].reference)])
    with pytest.raises(ValueError, match="start < end"):
        make_aspect(nlp, "Tea", 1, 9)


@pytest.mark.parametrize("task", ["aspect", "paraphrase"])
def test_reading_an_aspect_or_a_pair_as_plain_text_gives_a_warning(make_learner, task):
    nlp, _ = make_learner()
    with pytest.warns(UserWarning, match=f"Set its model.task to {task}"):
        nlp.initialize(lambda: examples_of(nlp, task))


def test_steps_after_the_last_evaluation_give_a_warning(make_learner):
    nlp, _ = make_learner()
    nlp.config["training"].update(max_steps=60, eval_frequency=100)
    with pytest.warns(UserWarning, match="The last 60 of 60 steps"):
        nlp.initialize(lambda: examples_of(nlp, "text"))


def test_a_pair_keeps_the_tokenizers_norms():
    doc = make_pair(spacy.blank("en"), "I can't.", "We won't.")
    assert " ".join(x.norm_ for x in doc) == "i can not . we will not ."
