"""Choosing how a checkpoint is run, for a device and a precision."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear
from transformers import PreTrainedModel

from .batches import Batch
from .bert_weights import has_fast_path, read_head
from .checkpoint import Checkpoint
from .hf_forward import TransformersMaskedLM
from .int8.encoder import Int8Encoder
from .packed import PackedEncoder

# Maps a batch to the last hidden states of its masked pieces.
Encode = Callable[[Batch], Tensor]


class Network(Protocol):
    """Maps a batch to a row of outputs for each of its masked pieces."""

    mixes_lengths: bool

    def __call__(self, batch: Batch) -> Tensor: ...


class PackedMaskedLM:
    """A masked-LM head on an unpadded encoder, whose states have the type `dtype`."""

    mixes_lengths = True

    def __init__(
        self,
        model: PreTrainedModel,
        encode: Encode,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self._encode = encode
        self._head = read_head(model, partial(Tensor.to, device=device, dtype=dtype))

    def __call__(self, batch: Batch) -> Tensor:
        """Compute the logits, of shape [masks, vocabulary]."""
        head = self._head
        states = gelu(linear(self._encode(batch), *head.dense))
        states = layer_norm(states, states.shape[1:], *head.norm, eps=head.epsilon)
        weight, bias = head.decoder
        if states.is_cpu:  # With so few rows, the transposed product is much faster.
            return torch.addmm(bias[:, None], weight, states.T).T
        return linear(states, weight, bias)


def build_network(
    checkpoint: Checkpoint, device: torch.device, precision: str
) -> Network:
    model = checkpoint.model
    if has_fast_path(model):
        encode = build_encoder(checkpoint, device, precision)
        return PackedMaskedLM(model, encode, device, output_dtype(precision))
    if precision == "int8":
        raise ValueError(
            "Precision 'int8' supports BERT, DistilBERT, RoBERTa and XLM-R models, "
            f"and this one is a {model.config.model_type}. Use 'auto'."
        )
    return TransformersMaskedLM(model, device, output_dtype(precision))


def build_encoder(
    checkpoint: Checkpoint, device: torch.device, precision: str
) -> Encode:
    if precision == "int8":
        return Int8Encoder(checkpoint)
    return PackedEncoder(checkpoint.model, device, output_dtype(precision))


def output_dtype(precision: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, "float32" if precision == "int8" else precision)
    return dtype
