"""Pool the states of a sequence's word pieces into one vector."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor


def _weighted_mean(states: Tensor) -> Tensor:
    places = torch.arange(1, len(states) + 1, device=states.device)
    return (places / places.sum()).to(states.dtype) @ states


# By sentence-transformers' names.
_POOLINGS: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda states: states[0],
    "lasttoken": lambda states: states[-1],
    "max": lambda states: states.amax(0),
    "mean": lambda states: states.mean(0),
    "weightedmean": _weighted_mean,
}


def pool(states: Tensor, lengths: Iterable[int], pooling: str) -> Tensor:
    """Pool each sequence, without waiting for a GPU.

    states (Tensor): [pieces, width] Sequences laid end to end. None is empty.
    RETURNS (Tensor): [sequences, width]
    """
    sequences = torch.split(states, list(map(int, lengths)))
    return torch.stack(list(map(_POOLINGS[pooling], sequences)))
