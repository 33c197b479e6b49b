import pytest
import spacy
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import fix_random_seed

from spacy_normnet.multitask.corpus import make_mixed_corpus

TEXTS = [["Tom", "sent", "soup"], ["Maria", "ordered", "coffee"]]
# For each head: its kind, and the annotation of the two texts.
HEADS = {
    "mood": ("textcat", [{"cats": {"a": 1, "b": 0}}, {"cats": {"a": 0, "b": 1}}]),
    "other_mood": ("textcat", [{"cats": {"a": 0, "b": 1}}, {"cats": {"a": 1, "b": 0}}]),
    "topics": (
        "textcat_multilabel",
        [{"cats": {"x": 1, "y": 0}}, {"cats": {"x": 0, "y": 1}}],
    ),
    "rating": ("regression", [{"cats": {"score": 100.0}}, {"cats": {"score": 300.0}}]),
    "people": ("ner", [{"entities": ["U-PER", "O", "O"]}] * 2),
    "food": ("ner", [{"entities": ["O", "O", "U-FOOD"]}] * 2),
    "labels": ("tagger", [{"tags": ["p", "q", "r"]}] * 2),
    "pos": (
        "morphologizer",
        [{"pos": ["PROPN", "VERB", "NOUN"], "morphs": ["", "Tense=Past", ""]}] * 2,
    ),
    "edits": (
        "trainable_lemmatizer",
        [{"lemmas": ["Tom", "send", "soup"]}, {"lemmas": ["Maria", "order", "coffee"]}],
    ),
    "words": ("masked_lm", [{}, {}]),
    "syntax": ("parser", [{"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "obj"]}] * 2),
}
SETTINGS = {
    "parser": {"min_action_freq": 1},
    "trainable_lemmatizer": {"min_tree_freq": 1},
}


def corpus(name):
    def read(nlp):
        for words, gold in zip(TEXTS, HEADS[name][1], strict=True):
            yield Example.from_dict(Doc(nlp.vocab, words, [True, True, False]), gold)

    return read


def mix(nlp, names, **options):
    return list(
        make_mixed_corpus({name: corpus(name) for name in names}, **options)(nlp)
    )


@pytest.fixture(scope="session")
def make_model(tiny):
    def make(names=tuple(HEADS), encoder=None):
        fix_random_seed(0)
        nlp = spacy.blank("xx")
        model = {"name": encoder or tiny("bert")}
        nlp.add_pipe(
            "shared_encoder", "encoder", config={"model": model, "rate_factor": 1.0}
        )
        for name in names:
            kind = HEADS[name][0]
            config = {"kind": kind, "settings": SETTINGS.get(kind, {})}
            nlp.add_pipe("task_head", name, config=config)
        nlp.initialize(lambda: mix(nlp, names))
        return nlp

    return make
