"""The fast path for inference: run BERT-like models on batches without padding."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding, layer_norm, linear
from transformers import PreTrainedModel

from .attention import Attention, BlockAttention, choose_attention
from .batches import Batch
from .bert_weights import Affine, Layer, read_encoder
from .devices import upload
from .products import choose_products


class Activations(NamedTuple):
    """The inputs of a layer's four matrix products."""

    entry: Tensor
    context: Tensor
    middle: Tensor
    hidden: Tensor


class PackedEncoder:
    """Gives the last hidden states of a batch's masked pieces, and of no others."""

    def __init__(
        self, model: PreTrainedModel, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.weights = read_encoder(
            model, partial(Tensor.to, device=device, dtype=dtype)
        )
        self._device = device
        self._width = self.weights.words.shape[1]
        self._attention = choose_attention(
            device, dtype, self.weights.heads, self._width // self.weights.heads
        )
        self._products = choose_products(device, dtype)

    def __call__(self, batch: Batch) -> Tensor:
        """Compute the masked pieces' last hidden states, of shape [masks, width]."""
        kind = BlockAttention if batch.blocks else self._attention
        attention = kind(batch, self._device)
        states = self.normalize(self.embed(batch), self.weights.embedding_norm)
        for layer in self.weights.layers[:-1]:
            states, _ = self._layer(layer, states, attention)
        return self._last_layer(states, upload(batch.masked, self._device), attention)

    def trace(self, batch: Batch) -> Iterator[Activations]:
        """Yield each layer's activations for all pieces. The next layer overwrites them."""
        attention = self._attention(batch, self._device)
        states = self.normalize(self.embed(batch), self.weights.embedding_norm)
        for layer in self.weights.layers:
            states, activations = self._layer(layer, states, attention)
            yield activations

    def embed(self, batch: Batch) -> Tensor:
        """Sum the embeddings, of shape [pieces, width], without their layer norm."""
        weights, device = self.weights, self._device
        states = embedding(upload(batch.ids, device), weights.words)
        if weights.types is not None:
            states += embedding(upload(batch.types, device), weights.types)
        return states.add_(
            embedding(upload(batch.positions, device), weights.positions)
        )

    def normalize(self, states: Tensor, norm: Affine) -> Tensor:
        return layer_norm(states, (self._width,), *norm, eps=self.weights.epsilon)

    def _layer(
        self, layer: Layer, states: Tensor, attention: Attention
    ) -> tuple[Tensor, Activations]:
        query, key, value = self._split_heads(self._products.linear(states, layer.qkv))
        return self._finish(
            layer, states, attention(query, key, value, masked_only=False)
        )

    def _last_layer(
        self, states: Tensor, masked: Tensor, attention: Attention
    ) -> Tensor:
        layer, width = self.weights.layers[-1], self._width
        weight, bias = layer.qkv
        key, value = self._split_heads(
            self._products.linear(states, Affine(weight[width:], bias[width:]))
        )
        states = states.index_select(0, masked)
        (query,) = self._split_heads(linear(states, weight[:width], bias[:width]))
        return self._finish(
            layer, states, attention(query, key, value, masked_only=True)
        )[0]

    def _finish(
        self, layer: Layer, states: Tensor, context: Tensor
    ) -> tuple[Tensor, Activations]:
        context = context.flatten(1)
        middle = self._products.add(states, context, layer.attention_out)
        middle = self.normalize(middle, layer.attention_norm)
        hidden = self._products.gelu(middle, layer.up)
        output = self._products.add(middle, hidden, layer.down)
        output = self.normalize(output, layer.output_norm)
        return output, Activations(states, context, middle, hidden)

    def _split_heads(self, projected: Tensor) -> tuple[Tensor, ...]:
        heads = self.weights.heads
        return projected.view(len(projected), -1, heads, self._width // heads).unbind(1)
