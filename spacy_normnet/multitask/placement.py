"""Run torch modules on a GPU that Thinc does not use.

Thinc reaches CUDA only through CuPy, and only after `spacy.require_gpu`. Otherwise its
heads and its optimizer work on the CPU, so outputs and gradients must go there.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from thinc.api import Model, get_torch_default_device


def send_outputs_to_thinc(model: Model) -> None:
    """Make spacy-transformers' model give its outputs on Thinc's device."""
    attrs = model.layers[0].attrs
    attrs["convert_outputs"] = partial(_convert_outputs, attrs["convert_outputs"])


@contextmanager
def beside_optimizer(module: torch.nn.Module) -> Iterator[None]:
    """Move the parameters that have a gradient to Thinc's device, for one step."""
    stepped = torch.nn.ParameterList(
        p for p in module.parameters() if p.grad is not None
    )
    home = next(module.parameters()).device
    stepped.to(get_torch_default_device())
    try:
        yield
    finally:
        stepped.to(home)


def _convert_outputs(convert: Callable, model: Model, both: Any, is_train: bool) -> Any:
    device, (_, outputs) = get_torch_default_device(), both
    for name, value in outputs.items():
        is_one = isinstance(value, torch.Tensor)
        outputs[name] = (
            value.to(device) if is_one else tuple(x.to(device) for x in value)
        )
    return convert(model, both, is_train)
