"""Self-attention over sequences that lie end to end in one matrix.

Queries, keys and values have the shape [rows, heads, head width]. The rows of the
queries are all pieces or, with `masked_only`, the batch's masked pieces.
"""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import scaled_dot_product_attention

from .batches import Batch
from .devices import upload


class Attention(Protocol):
    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor: ...


class RunAttention:
    """Attention with one call for each run of equally long sequences, on any device."""

    def __init__(self, batch: Batch, device: torch.device) -> None:
        self._runs = batch.runs()
        self._batch = batch
        self._device = device

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor:
        output = query.new_empty(query.shape)
        for run in self._runs:
            keys, values = (
                x[run.pieces].unflatten(0, (run.size, run.length)) for x in (key, value)
            )
            if not masked_only:
                queries = query[run.pieces].unflatten(0, (run.size, run.length))
                output[run.pieces] = _attend(queries, keys, values).flatten(0, 1)
                continue
            # Sequences differ in their number of masks: put those on a small grid.
            sequence = (self._batch.masked[run.masked] - run.pieces.start) // run.length
            rank = np.arange(len(sequence)) - np.searchsorted(sequence, sequence)
            cells = upload(sequence, self._device), upload(rank, self._device)
            grid = query.new_zeros((run.size, int(rank.max()) + 1, *query.shape[1:]))
            grid[cells] = query[run.masked]
            output[run.masked] = _attend(grid, keys, values)[cells]
        return output


class VarlenAttention:
    """Attention with one variable-length FlashAttention call for the whole batch."""

    def __init__(self, batch: Batch, device: torch.device) -> None:
        self._pieces, self._masks = (
            (upload(np.append(0, sizes.cumsum()), device).int(), int(sizes.max()))
            for sizes in (batch.lengths, batch.counts)
        )

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor:
        query_bounds, most_queries = self._masks if masked_only else self._pieces
        key_bounds, most_keys = self._pieces
        output = varlen_attn(
            query, key, value, query_bounds, key_bounds, most_queries, most_keys
        )
        assert isinstance(output, Tensor)
        return output


def choose_attention(
    device: torch.device, dtype: torch.dtype, head_width: int
) -> type[RunAttention] | type[VarlenAttention]:
    has_flash = (
        device.type == "cuda"
        and dtype != torch.float32
        and head_width % 8 == 0
        and head_width <= 256
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )
    return VarlenAttention if has_flash else RunAttention


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Apply attention to tensors of shape [sequences, rows, heads, head width]."""
    return scaled_dot_product_attention(
        query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2)
    ).transpose(1, 2)
