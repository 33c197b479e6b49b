"""From a labelled file to `doc.cats`, through spaCy's own commands."""

from itertools import islice
from pathlib import Path

import pytest
import spacy
from spacy.cli.evaluate import evaluate
from spacy.cli.train import train

from spacy_normnet import make_pair
from spacy_normnet.models.scoring.runner import Runner
from spacy_normnet.textcat import component as learner
from spacy_normnet.textcat.architectures import warmup_decay

from ..conftest import ROOT, run_python

ROWS = [
    (f"The {noun} is old.", f"Maria is {word}.", word)
    for noun in ("soup", "kiln", "house", "river")
    for word in ("ok", "slow")
]


@pytest.fixture
def run(cli, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.tsv").write_text(
        "\n".join(map("\t".join, [("text", "pair", "label"), *ROWS]))
    )
    assert cli("convert", "data.tsv", "-o", "data.spacy").error is None
    settings = {
        "paths.train": "data.spacy",
        "paths.dev": "data.spacy",
        "components.normnet.threshold": 0.0,
        "components.normnet.model.name": tiny("bert"),
        "components.learner.model.name": tiny("bert"),
        "components.learner.model.task": "inference",
        "components.learner.model.template": "{text} {pair} {mask}",
        "training.max_steps": 40,
        "training.eval_frequency": 40,
        "training.dropout": 0.0,
        "training.optimizer.learn_rate.rate": 0.005,
    }
    config = ROOT / "examples/learner.cfg"
    return lambda **more: train(config, "out", overrides=settings | more)


@pytest.mark.slow
def test_training_and_prediction_read_alike_and_score_once(run, monkeypatch):
    scored, items = [], set()
    call, make = Runner.__call__, learner.read_features
    monkeypatch.setattr(Runner, "__call__", lambda *x: scored.extend(x[1]) or call(*x))
    monkeypatch.setattr(
        learner, "read_features", lambda *x: items.add(make(*x)) or make(*x)
    )
    run()
    assert len(scored) == 2 * len(ROWS)
    assert items == {
        ('"A" is old.', f'"B" is {word}.', None) for word in ("ok", "slow")
    }

    assert evaluate("out/model-best", Path("data.spacy"))["cats_accuracy"] == 1
    nlp = spacy.load("out/model-best")
    assert nlp.get_pipe("normnet").model.attrs["scorer"].cache is None
    assert (
        nlp(make_pair(nlp, "The sandwich is old.", "Tom is slow.")).cats["slow"] > 0.5
    )
    assert len(items) == 2
    script = """
import spacy, spacy_normnet
nlp = spacy.load("out/model-best")
docs = [spacy_normnet.make_pair(nlp, "Tea is old.", f"Tom is {x}.") for x in ("ok", "slow")]
print(*(round(doc.cats["ok"]) for doc in nlp.pipe(docs, n_process=2, batch_size=1)))
"""
    assert run_python("-c", script).split() == ["1", "0"]


def test_a_component_left_out_of_annotating_is_noticed(run):
    names = ["tok2vec", "tagger", "parser", "attribute_ruler", "normnet"]
    with pytest.raises(ValueError, match="'ner' runs before 'learner'"):
        run(**{"training.annotating_components": names})


@pytest.mark.slow
def test_a_copy_without_strings_holds_no_word_of_the_corpus(run, cli):
    """The classifiers' guide gives this way to hand on a trained pipeline."""

    def find_name(folder):
        files = (x for x in Path(folder).rglob("*") if x.is_file())
        return [x.name for x in files if b"zorvath" in x.read_bytes().lower()]

    data = Path("data.tsv")
    data.write_text(data.read_text().replace("Maria", "Zorvath"))
    assert cli("convert", "data.tsv", "-o", "named.spacy").error is None
    steps = {"training.max_steps": 1, "training.eval_frequency": 1}
    run(**steps, **{"paths.train": "named.spacy"})
    assert find_name("out/model-best") == ["strings.json"]
    spacy.load("out/model-best", exclude=["strings"]).to_disk("shared")
    assert find_name("shared") == []
    whole, copy = (
        nlp(make_pair(nlp, "The old sandwich fell.", "Tom is slow."))
        for nlp in map(spacy.load, ("out/model-best", "shared"))
    )
    assert copy.cats == whole.cats
    assert copy.to_json() == whole.to_json()
    assert copy._.normalized_text == whole._.normalized_text != whole.text


def test_the_schedule_warms_up_for_a_tenth_and_falls_to_zero():
    rates = list(islice(warmup_decay(2.0, 100), 101))
    assert [rates[i] for i in (0, 5, 10, 55, 100)] == [0, 1, 2, 1, 0]


@pytest.mark.slow
def test_with_consistency_both_forms_are_learned_and_raw_text_is_predicted(
    run, monkeypatch
):
    texts, make = set(), learner.read_features
    monkeypatch.setattr(
        learner, "read_features", lambda *x: texts.add(make(*x).text) or make(*x)
    )
    both = {"components.learner.consistency": 1.0}
    with pytest.raises(ValueError, match="set normalized to false"):
        run(**both)
    run(**both, **{"components.learner.normalized": False})
    assert texts == {'"A" is old.', *(text for text, _, _ in ROWS)}
    nlp = spacy.load("out/model-best", enable="learner")
    assert nlp(make_pair(nlp, "The soup is old.", "Maria is slow.")).cats["slow"] > 0.5
