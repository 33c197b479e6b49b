"""The weights of BERT-like models, read into one layout for the fast path."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .checkpoint import first_position


class Affine(NamedTuple):
    """A linear layer (weight: [outputs, inputs]) or a layer norm (weight: [width])."""

    weight: Tensor
    bias: Tensor


class Layer(NamedTuple):
    qkv: Affine
    attention_out: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    output_norm: Affine


class Head(NamedTuple):
    dense: Affine
    norm: Affine
    decoder: Affine
    epsilon: float


class Encoder(NamedTuple):
    words: Tensor
    positions: Tensor
    types: Tensor | None
    embedding_norm: Affine
    layers: list[Layer]
    heads: int
    epsilon: float


_BERT_LAYER = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT_LAYER = (
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
_ROBERTA_HEAD = ("lm_head.dense", "lm_head.layer_norm", "lm_head.decoder")
_HEADS = {
    "bert": (
        "cls.predictions.transform.dense",
        "cls.predictions.transform.LayerNorm",
        "cls.predictions.decoder",
    ),
    "distilbert": ("vocab_transform", "vocab_layer_norm", "vocab_projector"),
    "roberta": _ROBERTA_HEAD,
    "xlm-roberta": _ROBERTA_HEAD,
}

Convert = Callable[[Tensor], Tensor]


def has_fast_path(model: PreTrainedModel) -> bool:
    config = model.config
    activation = "activation" if config.model_type == "distilbert" else "hidden_act"
    return (
        config.model_type in _HEADS
        and getattr(config, activation) == "gelu"
        and not getattr(config, "is_decoder", False)
    )


def read_encoder(model: PreTrainedModel, convert: Convert = torch.detach) -> Encoder:
    """Read an encoder's weights. `convert` sets each tensor's device and dtype."""
    base: Any = model.base_model
    if model.config.model_type == "distilbert":
        blocks, names = base.transformer.layer, _DISTILBERT_LAYER
    else:
        blocks, names = base.encoder.layer, _BERT_LAYER
    layers = []
    for block in blocks:
        parts = [read_affine(block, name, convert) for name in names]
        qkv = Affine(*(torch.cat(tensors) for tensors in zip(*parts[:3], strict=True)))
        layers.append(Layer(qkv, *parts[3:]))
    embeddings = base.embeddings
    types = getattr(embeddings, "token_type_embeddings", None)
    return Encoder(
        words=convert(embeddings.word_embeddings.weight),
        positions=convert(
            embeddings.position_embeddings.weight[first_position(model) :]
        ),
        types=None if types is None else convert(types.weight),
        embedding_norm=read_affine(embeddings, "LayerNorm", convert),
        layers=layers,
        heads=model.config.num_attention_heads,
        epsilon=embeddings.LayerNorm.eps,
    )


def read_head(model: PreTrainedModel, convert: Convert = torch.detach) -> Head:
    names = _HEADS[model.config.model_type]
    dense, norm, decoder = (read_affine(model, name, convert) for name in names)
    module: Any = model.get_submodule(names[1])
    return Head(dense, norm, decoder, module.eps)


def read_affine(parent: nn.Module, name: str, convert: Convert) -> Affine:
    module: Any = parent.get_submodule(name)
    return Affine(convert(module.weight), convert(module.bias))
