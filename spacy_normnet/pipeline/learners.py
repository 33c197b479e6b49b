"""The factories of the paper's two learners."""

from typing import Any

from spacy.language import Language
from thinc.api import Model

from .architectures import DEFAULT_MODEL
from .learner import Learner


def _declare(architecture: str) -> dict[str, Any]:
    model = {"@architectures": architecture, "name": DEFAULT_MODEL, "task": "text"}
    return {
        "default_config": {"normalized": False, "stand_ins": None, "model": model},
        "assigns": ["doc.cats"],
        "default_score_weights": {"cats_accuracy": 1.0, "cats_macro_f": 0.0},
    }


@Language.factory("plm_prompt", **_declare("spacy-normnet.PromptClassifier.v1"))
def make_plm_prompt(
    nlp: Language,
    name: str,
    model: Model,
    normalized: bool,
    stand_ins: list[str] | None,
) -> Learner:
    return Learner(nlp, name, model, normalized, stand_ins)


@Language.factory("plm_tuning", **_declare("spacy-normnet.HeadClassifier.v1"))
def make_plm_tuning(
    nlp: Language,
    name: str,
    model: Model,
    normalized: bool,
    stand_ins: list[str] | None,
) -> Learner:
    return Learner(nlp, name, model, normalized, stand_ins)
