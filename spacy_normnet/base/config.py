"""What the components' configs share: the default model, devices, Thinc wrappers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from thinc.api import Model, get_current_ops, get_torch_default_device
from thinc.backends import context_ops

DEFAULT_MODEL = "google-bert/bert-base-uncased"

# Thinc does not record whether the CPU was asked for or is only its default, which
# it is even beside a GPU when cupy is missing. But each request makes a new backend
# object, and spaCy imports this module before it needs the default one.
_UNCHOSEN_OPS = get_current_ops() if context_ops.get() is None else None


def refuse_dollars(key: str, *values: str) -> None:
    if any("$" in value for value in values):
        raise ValueError(
            f"{key} cannot hold a '$': spaCy changes that character when it saves and "
            "loads a config."
        )


def follow_spacy(device: str, precision: str = "auto") -> str:
    """Resolve the device "auto" by `spacy.require_gpu` or `require_cpu`, if one was called."""
    if device != "auto" or precision == "int8" or get_current_ops() is _UNCHOSEN_OPS:
        return device
    return str(get_torch_default_device())


def wrap_as_model(name: str, predict: Callable, **attrs: Any) -> Model:
    """Make a Thinc model that calls `predict(model, X)`, and has no gradient."""
    return Model(name, partial(_forward, predict), attrs=attrs)


def _forward(predict: Callable, model: Model, X: Any, is_train: bool) -> tuple:
    return predict(model, X), _backprop


def _backprop(gradient: Any) -> NoReturn:
    raise ValueError(
        "Thinc cannot train this model: scorers are frozen, and a learner is trained "
        "by its component's `update`."
    )
