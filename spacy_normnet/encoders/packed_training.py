"""A differentiable forward pass of BERT-like models that suits a CPU.

It pads nothing, runs the last layer only where its output is read, and draws dropout
masks in bulk. The weights are the transformers model's own.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, gelu, layer_norm, linear, relu
from transformers.modeling_outputs import BaseModelOutput

from .bert_weights import Affine, Layer, has_fast_path, read_encoder, read_head
from .tokenizer import Ints

# Under mixed precision, for products too small to repay the conversion.
_in_float32 = torch.autocast("cpu", enabled=False)


def _identity(tensor: Tensor) -> Tensor:
    return tensor


class UnpaddedPass:
    """One differentiable forward pass over a batch without padding.

    ids, types (Ints): [pieces] Sequences laid end to end.
    lengths (Ints): [sequences]
    read (Sequence[range]): For each sequence, the places whose output is wanted.
    """

    def __init__(
        self,
        model: Any,
        ids: Ints,
        types: Ints,
        lengths: Ints,
        read: Sequence[range],
        dropout: float,
    ) -> None:
        self._model, self._dropout = model, dropout
        self._weights = weights = read_encoder(model, _identity)
        starts = lengths.cumsum() - lengths
        shapes = zip(lengths.tolist(), map(len, read), strict=True)
        # Neighbours of one length, and with as many places to read, attend together.
        self._runs = [(len(list(run)), *shape) for shape, run in groupby(shapes)]
        positions = np.arange(len(ids)) - starts.repeat(lengths)
        states = embedding(torch.from_numpy(ids), weights.words)
        states = states + embedding(torch.from_numpy(positions), weights.positions)
        if weights.types is not None:
            states = states + embedding(torch.from_numpy(types), weights.types)
        states = self._drop(self._normalize(states, weights.embedding_norm))
        for layer in weights.layers[:-1]:
            states = self._layer(layer, states, None)
        rows = [start + i for start, x in zip(starts, read, strict=True) for i in x]
        self.states = self._layer(weights.layers[-1], states, torch.tensor(rows))

    @_in_float32
    def word_logits(self) -> Tensor:
        """Apply the masked-LM head, for logits of shape [places, vocabulary]."""
        head = read_head(self._model, _identity)
        states = gelu(linear(self.states, *head.dense))
        states = layer_norm(states, states.shape[1:], *head.norm, eps=head.epsilon)
        return linear(states, *head.decoder)

    @_in_float32
    def class_logits(self) -> Tensor:
        """Apply the classification head, for logits of shape [places, labels]."""
        model, states = self._model, self.states.unsqueeze(1)
        if model.config.model_type == "bert":
            states = model.dropout(model.bert.pooler(states))
        elif model.config.model_type == "distilbert":
            states = model.dropout(relu(model.pre_classifier(self.states)))
        logits: Tensor = model.classifier(states)
        return logits

    def _layer(self, layer: Layer, states: Tensor, rows: Tensor | None) -> Tensor:
        """Run one transformer layer for the given rows, or for all if `rows` is None."""
        width = states.shape[1]
        weights, biases = (x.split([width, 2 * width]) for x in layer.qkv)
        keys_values = linear(states, weights[1], biases[1])
        states = states if rows is None else states[rows]
        queries = linear(states, weights[0], biases[0])
        context = self._attend(queries, keys_values, is_narrowed=rows is not None)
        update = linear(context, *layer.attention_out)
        if self._model.config.model_type != "distilbert":
            update = self._drop(update)
        states = self._normalize(states + update, layer.attention_norm)
        update = self._drop(linear(gelu(linear(states, *layer.up)), *layer.down))
        return self._normalize(states + update, layer.output_norm)

    @_in_float32
    def _attend(
        self, queries: Tensor, keys_values: Tensor, *, is_narrowed: bool
    ) -> Tensor:
        """Apply self-attention. `keys_values` is [pieces, 2 * width]: keys, then values."""
        heads = self._weights.heads
        width = queries.shape[1] // heads
        query_counts = [
            n * (read if is_narrowed else size) for n, size, read in self._runs
        ]
        contexts = []
        for (n, size, _), query, key_value in zip(
            self._runs,
            (queries.float() * width**-0.5).split(query_counts),
            keys_values.float().split([n * size for n, size, _ in self._runs]),
            strict=True,
        ):
            key, value = key_value.view(n, size, 2, heads, width).permute(2, 0, 3, 1, 4)
            scores = query.view(n, -1, heads, width).transpose(1, 2) @ key.mT
            context = self._drop(scores.softmax(-1)) @ value
            contexts.append(context.transpose(1, 2).reshape(query.shape))
        return torch.cat(contexts)

    def _normalize(self, states: Tensor, norm: Affine) -> Tensor:
        return layer_norm(states, states.shape[1:], *norm, eps=self._weights.epsilon)

    def _drop(self, states: Tensor) -> Tensor:
        if not self._dropout:
            return states
        # torch draws 64 random bits for each element, and 16 are enough.
        size = states.numel()
        bits = torch.empty(size // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[:size].view(states.shape).float()
        kept = draws.ge_((self._dropout - 0.5) * 2**16)
        return states * kept.div_(1 - self._dropout)


@contextmanager
def skipping_padding(network: Any, tokenizer: Any) -> Iterator[None]:
    """Skip the padding of a BERT-like network on a CPU; leave any other as it is."""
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
