"""The components' default model, their device, and checks of config values."""

from typing import TYPE_CHECKING

from thinc.api import get_current_ops, get_torch_default_device
from thinc.backends import context_ops

if TYPE_CHECKING:
    pass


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
