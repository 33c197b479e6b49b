"""Sparing a CPU the padding that spacy-transformers adds to a training batch."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from ..encoders.bert_weights import has_fast_path
from ..encoders.packed_training import UnpaddedPass


@contextmanager
def skipping_padding(network: Any, tokenizer: Any) -> Iterator[None]:
    """Within this, a BERT-like network on a CPU computes nothing for padding, and gives
    only its last hidden states. Any other is left as it is.
    """
    rates = {x.p for x in network.modules() if isinstance(x, torch.nn.Dropout)}
    if not (
        network.device.type == "cpu"
        and has_fast_path(network)
        and tokenizer.padding_side == "right"
        and len(rates) == 1
    ):
        yield
        return
    network.forward = partial(_forward, network, rates.pop())
    try:
        yield
    finally:
        del network.forward


def _forward(
    network: Any,
    dropout: float,
    input_ids: Tensor,
    attention_mask: Tensor,
    token_type_ids: Tensor | None = None,
) -> BaseModelOutput:
    # Sequences of one length attend together if they are neighbours.
    lengths, order = attention_mask.long().sum(1).sort(stable=True)
    rows, columns = attention_mask[order].nonzero(as_tuple=True)
    places = (order[rows], columns)
    types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
    states = UnpaddedPass(
        network,
        input_ids[places].numpy(),
        types[places].numpy(),
        lengths.numpy(),
        [range(length) for length in lengths.tolist()],
        dropout,
    ).states
    padded: Any = states.new_zeros(*input_ids.shape, states.shape[1])
    return BaseModelOutput(padded.index_put(places, states))
