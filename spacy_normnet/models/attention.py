"""Self-attention over sequences that lie end to end in one matrix.

Every class here computes softmax(scores) V within each sequence, where the scores are
Q K^T / sqrt(head width) except in `RelativeAttention`. It is built once for a batch, and
called once for each layer.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, product
from typing import Protocol, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .batches import Batch, Block, MaskedInput, pack
from .devices import is_out_of_memory, upload

# torch picks a kernel by the most queries in a sequence: one, up to 128, or more.
_CHECKED_LENGTHS = ((9, 1), (40, 40, 7), (300, 130, 5))
# Rounding in half precision gives a tenth of this error. A wrong kernel gives over ten
# times as much.
_TOLERANCE = 0.1
# Devices that take one block at a time, which fits their cache.
_ONE_BY_ONE = ("cpu",)


class Attention(Protocol):
    """Self-attention for the sequences of one batch."""

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor:
        """Compute the attention's output, which has the shape of `query`.

        query (Tensor): [pieces, heads, head width], or with `masked_only` just the rows of
            the batch's masked pieces: [masks, heads, head width].
        key, value (Tensor): [pieces, heads, head width]
        """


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
    """Attention with one call of torch's variable-length kernel for the whole batch.

    That is FlashAttention or, from torch 2.14 on Hopper and Blackwell cards, cuDNN.
    """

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
        kernel = find_varlen_kernel()
        assert kernel is not None
        bounds = query_bounds, key_bounds, most_queries, most_keys
        return kernel(query, key, value, *bounds)


class BlockAttention:
    """Attention for a batch of windows and their patches.

    A GPU takes all windows in one padded call, and all patches in another.
    """

    def __init__(self, batch: Batch, device: torch.device) -> None:
        self._batch, self._device = batch, device
        windows = [x for x in batch.blocks if not x.is_patch]
        patches = [x for x in batch.blocks if x.is_patch]
        self._grids = {
            masked_only: [
                self._make_grid(blocks, masked_only)
                for kind in ([patches] if masked_only else [windows, patches])
                for blocks in (zip(kind) if device.type in _ONE_BY_ONE else [kind])
            ]
            for masked_only in (False, True)
        }

    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor:
        output = query.new_empty(query.shape)
        for queries, keys, mask in self._grids[masked_only]:
            q, k, v = [
                x.index_select(0, rows).unflatten(0, (len(mask), -1))
                for x, rows in ((query, queries), (key, keys), (value, keys))
            ]
            output[queries] = _attend(q, k, v, mask).flatten(0, 1)
        return output

    def _make_grid(
        self, blocks: Sequence[Block], masked_only: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Get the blocks' query rows and key rows, and a [blocks, 1, queries, keys] mask."""
        sizes = np.max([x.sees.shape for x in blocks], 0)
        spans = [x.masked if masked_only else x.pieces for x in blocks]
        steps = np.arange(max(x.stop - x.start for x in spans))
        # A short block repeats its last query, and sees none of its spare keys.
        queries = np.stack([np.minimum(x.start + steps, x.stop - 1) for x in spans])
        pieces = self._batch.masked[queries] if masked_only else queries
        owners, keys = np.zeros_like(queries), np.zeros((len(blocks), sizes[1]), int)
        sees = np.zeros((len(blocks), *sizes), bool)
        for i, block in enumerate(blocks):
            count, width = block.sees.shape
            owners[i] = i * sizes[0] + block.owners[pieces[i] - block.pieces.start]
            keys[i, :width] = np.r_[block.window, block.pieces]
            sees[i, :count, :width] = block.sees
        rows, columns, table, chosen = (
            upload(x, self._device) for x in (queries, keys, sees, owners)
        )
        return rows.flatten(), columns.flatten(), table.flatten(0, 1)[chosen[:, None]]


class DropoutAttention:
    """Attention for training on a CPU: differentiable, with dropout, and in float32.

    torch's own kernel would draw its dropout masks slowly. Under mixed precision, these
    products are too small to repay a conversion to bfloat16.
    """

    def __init__(self, batch: Batch, device: torch.device, rate: float) -> None:
        shapes = zip(batch.lengths.tolist(), batch.counts.tolist(), strict=True)
        # Neighbours with the same length and number of masked pieces share a call.
        self._runs = [(len(list(run)), *shape) for shape, run in groupby(shapes)]
        self._rate = rate

    @torch.autocast("cpu", enabled=False)
    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor:
        rows = [size * length for size, length, _ in self._runs]
        query_rows = [n * count for n, _, count in self._runs] if masked_only else rows
        queries = torch.split(query.float() * query.shape[2] ** -0.5, query_rows)
        keys, values = (torch.split(x.float(), rows) for x in (key, value))
        outputs = []
        for (size, _, _), *run in zip(self._runs, queries, keys, values, strict=True):
            q, k, v = (x.unflatten(0, (size, -1)).transpose(1, 2) for x in run)
            output = drop((q @ k.mT).softmax(-1), self._rate) @ v
            outputs.append(output.transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs)


class RelativeAttention(DropoutAttention):
    """DeBERTa's disentangled attention (He et al., 2021), for training and inference.

    With Qd and Kd the query and the key of the distance i - j, piece i scores piece j by

        (Q_i . K_j + Q_i . Kd + Qd . K_j) / sqrt(3 * head width)

    A layer projects `distances` along with the pieces, as the last rows of its input.

    table (Tensor): [2 * n - 1, width] The embeddings of the distances 1 - n to n - 1.
    """

    def __init__(
        self, batch: Batch, device: torch.device, rate: float, table: Tensor
    ) -> None:
        super().__init__(batch, device, rate)
        self.distances = _middle(table, int(batch.lengths.max()))

    @torch.autocast("cpu", enabled=False)
    def __call__(
        self, query: Tensor, key: Tensor, value: Tensor, *, masked_only: bool
    ) -> Tensor:
        rows = [size * length for size, length, _ in self._runs] + [len(self.distances)]
        scaled = query.float() * (3 * query.shape[2]) ** -0.5
        (*queries, far_q), (*keys, far_k), (*values, _) = (
            torch.split(x.float().transpose(0, 1).contiguous(), rows, 1)
            for x in (scaled, key, value)
        )
        far_k, outputs = far_k.flip(1), []
        for (size, length, _), *run in zip(
            self._runs, queries, keys, values, strict=True
        ):
            q, k, v = (x.unflatten(1, (size, length)) for x in run)
            scores = q @ k.mT + _by_distance(q, far_k) + _by_distance(k, far_q).mT
            outputs.append((drop(scores.softmax(-1), self._rate) @ v).flatten(1, 2))
        return torch.cat(outputs, 1).transpose(0, 1).to(value.dtype)


def _middle(table: Tensor, length: int, axis: int = 0) -> Tensor:
    """Take the entries for the distances that occur in a sequence of this length."""
    return table.narrow(axis, table.shape[axis] // 2 + 1 - length, 2 * length - 1)


def _by_distance(pieces: Tensor, distances: Tensor) -> Tensor:
    """Multiply piece i by the entry for j - i, giving [heads, sequences, i, j].

    pieces (Tensor): [heads, sequences, length, head width]
    distances (Tensor): [heads, 2 * n - 1, head width]
    """
    heads, size, length, _ = pieces.shape
    products = pieces.flatten(1, 2) @ _middle(distances, length, 1).mT
    # Read with rows that are one shorter, each row starts one distance further back.
    shifted = products.view(heads, size, -1)[..., length - 1 : -1]
    return shifted.unflatten(2, (length, -1))[..., :length]


def drop(states: Tensor, rate: float) -> Tensor:
    """Apply dropout to a CPU tensor of any shape, faster than torch does.

    torch draws 64 random bits for each element, and 16 are enough.
    """
    if not rate:
        return states
    size = states.numel()
    bits = torch.empty(size // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    draws = bits.view(torch.int16)[:size].view(states.shape).float()
    return states * draws.ge_((rate - 0.5) * 2**16).div_(1 - rate)


@cache
def find_varlen_kernel() -> Callable[..., Tensor] | None:
    """Get torch's `varlen_attn`, which came with version 2.10."""
    try:
        from torch.nn.attention.varlen import varlen_attn
    except ImportError:
        return None
    return cast(Callable[..., Tensor], varlen_attn)


@cache
def choose_attention(
    device: torch.device, dtype: torch.dtype, heads: int, head_width: int
) -> type[RunAttention] | type[VarlenAttention]:
    """Take the variable-length kernel if the device has one, and it passes a check there."""
    if not _has_varlen(device, dtype, head_width):
        return RunAttention
    try:
        error = max(_varlen_errors(device, dtype, heads, head_width))
        if error <= _TOLERANCE:
            return VarlenAttention
        problem = f"differs from plain attention by {error:.2g}"
    except (RuntimeError, TypeError, ValueError) as failure:
        if isinstance(failure, RuntimeError) and is_out_of_memory(failure):
            raise
        problem = f"failed ({failure})"
    warnings.warn(
        f"On {device}, the fast attention of torch {torch.__version__} {problem}. Scoring "
        "goes on with plain attention, which is slower.",
        stacklevel=1,
    )
    return RunAttention


def _has_varlen(device: torch.device, dtype: torch.dtype, head_width: int) -> bool:
    """Check the conditions under which torch has a variable-length kernel."""
    return (
        device.type == "cuda"
        and dtype != torch.float32
        and head_width % 8 == 0
        and head_width <= 256
        and find_varlen_kernel() is not None
        and torch.backends.cuda.is_flash_attention_available()
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


def _varlen_errors(
    device: torch.device, dtype: torch.dtype, heads: int, width: int
) -> Iterator[float]:
    """Yield the largest difference from plain attention, for several random batches."""
    for lengths, masked_only in product(_CHECKED_LENGTHS, (False, True)):
        inputs = [MaskedInput(np.arange(n), n, np.arange(0, n, 9)) for n in lengths]
        batch = pack([[x] for x in inputs], None)
        generator = torch.Generator().manual_seed(0)
        # The rows are laid out as the encoder's are.
        rows = torch.randn(len(batch.ids), 3, heads, width, generator=generator)
        query, key, value = rows.to(device, dtype).unbind(1)
        queries = query[upload(batch.masked, device)] if masked_only else query
        fast, plain = (
            kind(batch, device)(queries, key, value, masked_only=masked_only)
            for kind in (VarlenAttention, RunAttention)
        )
        yield (fast - plain).float().abs().nan_to_num(torch.inf).max().item()


def _attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None
) -> Tensor:
    """Apply attention to tensors of shape [sequences, rows, heads, head width]."""
    return scaled_dot_product_attention(
        query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), mask
    ).transpose(1, 2)
