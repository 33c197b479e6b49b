"""The linear layers of inference, on the faster of torch's two CPU libraries."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad

from .bert_weights import Affine

# oneDNN keeps about a megabyte for each shape that it has seen. So it gets blocks of at
# most so many rows, padded to a multiple of the step.
_BLOCK, _STEP = 256, 32


class Products:
    """Linear layers through torch's usual operations, on any device."""

    def __init__(self) -> None:
        self._scratch = torch.empty(0)

    def linear(self, inputs: Tensor, layer: Affine) -> Tensor:
        """Apply a layer. The next call of this or of `gelu` overwrites the result."""
        output = self._reserve(inputs, layer)
        return torch.addmm(layer.bias, inputs, layer.weight.T, out=output)

    def gelu(self, inputs: Tensor, layer: Affine) -> Tensor:
        """Do as `linear` does, and apply GELU."""
        output: Tensor = torch.ops.aten.gelu_(self.linear(inputs, layer))
        return output

    def add(self, skipped: Tensor, inputs: Tensor, layer: Affine) -> Tensor:
        """Apply a layer, and add a skip connection."""
        return (skipped + layer.bias).addmm_(inputs, layer.weight.T)

    def _reserve(self, inputs: Tensor, layer: Affine) -> Tensor:
        """Get the scratch buffer in the shape of a layer's output.

        Fresh tensors of this size come from the operating system page by page, which
        costs the CPU several percent.
        """
        size = len(inputs) * len(layer.weight)
        if len(self._scratch) < size:
            self._scratch = inputs.new_empty(size)
        return self._scratch[:size].view(len(inputs), -1)


class OneDnnProducts(Products):
    """The same through oneDNN, by the operation that `torch.compile` calls."""

    def linear(self, inputs: Tensor, layer: Affine) -> Tensor:
        return _fill(self._reserve(inputs, layer), inputs, layer, "none")

    def gelu(self, inputs: Tensor, layer: Affine) -> Tensor:
        return _fill(self._reserve(inputs, layer), inputs, layer, "gelu")

    def add(self, skipped: Tensor, inputs: Tensor, layer: Affine) -> Tensor:
        return _fill(torch.empty_like(skipped), inputs, layer, "none").add_(skipped)


def choose_products(device: torch.device, dtype: torch.dtype) -> Products:
    """Take oneDNN on an AMD CPU with AVX-512, where torch's default, MKL, is slower.

    Only AMD has SSE4a. Older versions of torch cannot list the CPU's features.
    """
    cpu: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    gains = cpu.get("sse4a") and cpu.get("avx512_f") and dtype == torch.float32
    allowed = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    if gains and allowed and device.type == "cpu":
        return OneDnnProducts()
    return Products()


def _fill(output: Tensor, inputs: Tensor, layer: Affine, activation: str) -> Tensor:
    for rows, target in zip(inputs.split(_BLOCK), output.split(_BLOCK), strict=True):
        if missing := -len(rows) % _STEP:
            rows = pad(rows, (0, 0, 0, missing))
        # The last argument asks for GELU without an approximation.
        block = torch.ops.mkldnn._linear_pointwise(rows, *layer, activation, [], "none")
        target.copy_(block[: len(target)])
    return output
