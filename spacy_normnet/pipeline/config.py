"""What the components' configs share: the default model, and Thinc wrappers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from thinc.api import Model

DEFAULT_MODEL = "google-bert/bert-base-uncased"


def refuse_dollars(key: str, *values: str) -> None:
    if any("$" in value for value in values):
        raise ValueError(
            f"{key} cannot hold a '$': spaCy changes that character when it saves and "
            "loads a config."
        )


def wrap_as_model(name: str, predict: Callable, **attrs: Any) -> Model:
    """Make a Thinc model that calls `predict(model, X)`, and has no gradient."""
    return Model(name, partial(_forward, predict), attrs=attrs)


def _forward(predict: Callable, model: Model, X: Any, is_train: bool) -> tuple:
    return predict(model, X), _backprop


def _backprop(gradient: Any) -> NoReturn:
    raise ValueError(
        "Thinc cannot train this model: scorers are frozen, and a classifier is trained "
        "by its component's `update`."
    )
