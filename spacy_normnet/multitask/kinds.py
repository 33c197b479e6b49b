"""The kinds of head: most are spaCy's own components, on a listener to the encoder."""

from typing import Any, NamedTuple

LISTENER = {
    "@architectures": "spacy-transformers.TransformerListener.v1",
    "grad_factor": 1.0,
    "pooling": {"@layers": "reduce_mean.v1"},
    "upstream": "*",
}


class HeadKind(NamedTuple):
    """What a kind of head predicts, its main score and its default model.

    sets (tuple[str, ...]): "cats", "ents", or the attributes of each token. An
        auxiliary head sets nothing.
    score (str): Which of its scores is the main one.
    model (dict | None): The default architecture, without its `tok2vec`.
    """

    sets: tuple[str, ...]
    score: str
    model: dict[str, Any] | None = None


def _classifier(*, is_exclusive: bool) -> dict[str, Any]:
    return {
        "@architectures": "spacy.TextCatReduce.v1",
        "exclusive_classes": is_exclusive,
        "use_reduce_mean": True,
        **{f"use_reduce_{way}": False for way in ("first", "last", "max")},
    }


def _transitions(state_type: str) -> dict[str, Any]:
    return {
        "@architectures": "spacy.TransitionBasedParser.v2",
        "state_type": state_type,
        "extra_state_tokens": False,
        "hidden_width": 128,
        "maxout_pieces": 2,
        "use_upper": True,
    }


_TAGGER = {"@architectures": "spacy.Tagger.v2"}

KINDS = {
    "textcat": HeadKind(("cats",), "cats_accuracy", _classifier(is_exclusive=True)),
    "textcat_multilabel": HeadKind(
        ("cats",), "cats_score", _classifier(is_exclusive=False)
    ),
    "regression": HeadKind(("cats",), "spearman"),
    "ner": HeadKind(("ents",), "ents_f", _transitions("ner")),
    "tagger": HeadKind(("TAG",), "tag_acc", _TAGGER),
    "morphologizer": HeadKind(("POS", "MORPH"), "pos_acc", _TAGGER),
    "parser": HeadKind(("DEP", "HEAD"), "dep_las", _transitions("parser")),
    "trainable_lemmatizer": HeadKind(("LEMMA",), "lemma_acc", _TAGGER),
    "masked_lm": HeadKind((), "accuracy"),
    "translation": HeadKind((), "accuracy"),
}
