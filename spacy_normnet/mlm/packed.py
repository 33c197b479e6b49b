"""The fast path: BERT-like models run on batches without padding."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import embedding, gelu, layer_norm, linear
from transformers import PreTrainedModel

from .attention import Attention, choose_attention
from .batches import Batch
from .devices import upload
from .weights import Affine, Layer, read_encoder, read_head


class PackedEncoder:
    """Gives the last hidden states of a batch's masked pieces, and of no others."""

    def __init__(
        self, model: PreTrainedModel, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._weights = read_encoder(
            model, partial(Tensor.to, device=device, dtype=dtype)
        )
        self._device = device
        self._width = self._weights.words.shape[1]
        self._attention = choose_attention(
            device, dtype, self._width // self._weights.heads
        )

    def __call__(self, batch: Batch) -> Tensor:
        """RETURNS (Tensor): [masks, width]"""
        weights, device = self._weights, self._device
        attention = self._attention(batch, device)
        states = embedding(upload(batch.ids, device), weights.words)
        if weights.types is not None:
            states += embedding(upload(batch.types, device), weights.types)
        states += embedding(upload(batch.positions, device), weights.positions)
        states = self.normalize(states, weights.embedding_norm)

        for layer in weights.layers[:-1]:
            query, key, value = self._split_heads(linear(states, *layer.qkv))
            context = attention(query, key, value, masked_only=False)
            states = self._finish_layer(layer, states, context)
        return self._last_layer(states, upload(batch.masked, device), attention)

    def normalize(self, states: Tensor, norm: Affine) -> Tensor:
        return layer_norm(states, (self._width,), *norm, eps=self._weights.epsilon)

    def _last_layer(
        self, states: Tensor, masked: Tensor, attention: Attention
    ) -> Tensor:
        layer, width = self._weights.layers[-1], self._width
        weight, bias = layer.qkv
        key, value = self._split_heads(linear(states, weight[width:], bias[width:]))
        states = states.index_select(0, masked)
        (query,) = self._split_heads(linear(states, weight[:width], bias[:width]))
        context = attention(query, key, value, masked_only=True)
        return self._finish_layer(layer, states, context)

    def _split_heads(self, projected: Tensor) -> tuple[Tensor, ...]:
        heads = self._weights.heads
        return projected.view(len(projected), -1, heads, self._width // heads).unbind(1)

    def _finish_layer(self, layer: Layer, states: Tensor, context: Tensor) -> Tensor:
        states = linear(context.flatten(1), *layer.attention_out).add_(states)
        states = self.normalize(states, layer.attention_norm)
        hidden = torch.ops.aten.gelu_(linear(states, *layer.up))
        return self.normalize(
            linear(hidden, *layer.down).add_(states), layer.output_norm
        )


class PackedMaskedLM:
    mixes_lengths = True

    def __init__(
        self, model: PreTrainedModel, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._encoder = PackedEncoder(model, device, dtype)
        self._head = read_head(model, partial(Tensor.to, device=device, dtype=dtype))

    def __call__(self, batch: Batch) -> Tensor:
        """RETURNS (Tensor): [masks, vocabulary] The logits."""
        states = gelu(linear(self._encoder(batch), *self._head.dense))
        states = self._encoder.normalize(states, self._head.norm)
        return linear(states, *self._head.decoder)
