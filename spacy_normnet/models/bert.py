"""The fast path: one implementation of a BERT layer, for batches without padding.

BERT, DistilBERT, RoBERTa and XLM-R have the same layers under different names, and
DeBERTa-v3 differs only in its attention.
`read_encoder` reads their weights into one layout, and `PackedEncoder` runs it. The
linear layers (`Products`), the attention and the dropout rate are passed in, so the same
code serves inference on any device and training on a CPU.

The sequences of a batch lie end to end, so hidden states have the shape [pieces, width].
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, layer_norm, linear, pad
from transformers import PreTrainedModel

from .attention import (
    Attention,
    BlockAttention,
    DropoutAttention,
    RelativeAttention,
    choose_attention,
    drop,
)
from .batches import Batch
from .checkpoint import first_position
from .devices import cpu_features, upload

# Where BERT and DistilBERT keep a layer's parts, in the order of `Layer`'s fields.
_LAYER_PARTS = (
    ("attention.self.query", "attention.q_lin"),
    ("attention.self.key", "attention.k_lin"),
    ("attention.self.value", "attention.v_lin"),
    ("attention.output.dense", "attention.out_lin"),
    ("attention.output.LayerNorm", "sa_layer_norm"),
    ("intermediate.dense", "ffn.lin1"),
    ("output.dense", "ffn.lin2"),
    ("output.LayerNorm", "output_layer_norm"),
)
# The settings that all sizes of DeBERTa-v3 share. Version 2 has further kinds of layer.
_DEBERTA_V3 = {
    "model_type": "deberta-v2",
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "type_vocab_size": 0,
    "conv_kernel_size": 0,
}
# Where each kind of model keeps the parts of `Head`.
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
# oneDNN keeps about a megabyte for each shape that it has seen. So it gets blocks of at
# most `_BLOCK` rows, padded to a multiple of `_STEP`.
_BLOCK, _STEP, _TRAINING_STEP = 256, 32, 64
Convert = Callable[[Tensor], Tensor]


class Affine(NamedTuple):
    """A linear layer (weight: [outputs, inputs]) or a layer norm (weight: [width])."""

    weight: Tensor
    bias: Tensor


class Layer(NamedTuple):
    """The weights of one transformer layer.

    `qkv` stacks the query, key and value projections: [3 * width, width]. `up` and `down`
    are the two linear layers of the feed-forward block.
    """

    qkv: Affine
    attention_out: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    output_norm: Affine


class Head(NamedTuple):
    """The weights of a masked-LM head."""

    dense: Affine
    norm: Affine
    decoder: Affine
    epsilon: float

    def logits(self, states: Tensor) -> Tensor:
        """Map states of shape [rows, width] to logits of shape [rows, vocabulary]."""
        states = gelu(linear(states, *self.dense))
        states = layer_norm(states, states.shape[1:], *self.norm, eps=self.epsilon)
        weight, bias = self.decoder
        if states.is_cpu and not states.requires_grad:
            # With so few rows, the transposed product is much faster.
            return torch.addmm(bias[:, None], weight, states.T).T
        return linear(states, weight, bias)


class Encoder(NamedTuple):
    """The weights and settings of a BERT-like encoder.

    words, positions, types (Tensor): [entries, width] The embedding tables. `positions`
        starts at the model's first position, and DistilBERT has no `types`.
    epsilon (float): The epsilon of the layer norms.
    distances (Tensor | None): DeBERTa's table for `RelativeAttention`. It has neither
        `positions` nor `types`.
    """

    words: Tensor
    positions: Tensor | None
    types: Tensor | None
    embedding_norm: Affine
    layers: list[Layer]
    heads: int
    epsilon: float
    is_distilbert: bool
    distances: Tensor | None = None


def has_fast_path(model: PreTrainedModel) -> bool:
    """Check whether `PackedEncoder` can run this model."""
    config = model.config
    activation = "activation" if config.model_type == "distilbert" else "hidden_act"
    return (
        (config.model_type in _HEADS or _is_deberta_encoder(model))
        and getattr(config, activation) == "gelu"
        and not getattr(config, "is_decoder", False)
    )


def _is_deberta_encoder(model: PreTrainedModel) -> bool:
    """Check for a DeBERTa-v3 without a head. Its heads run through transformers."""
    config = model.config
    return (
        model.base_model is model
        and all(getattr(config, key, 0) == x for key, x in _DEBERTA_V3.items())
        and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        and getattr(config, "embedding_size", config.hidden_size) == config.hidden_size
    )


def read_encoder(model: PreTrainedModel, convert: Convert) -> Encoder:
    """Read an encoder's weights. `convert` may set each tensor's device and dtype."""
    base: Any = model.base_model
    is_distilbert = model.config.model_type == "distilbert"
    names = [x[is_distilbert] for x in _LAYER_PARTS]
    tables, positions, types, distances = base.embeddings, None, None, None
    if _is_deberta_encoder(model):
        names[:3] = (f"{name}_proj" for name in names[:3])
        distances = convert(_embed_distances(base))
    else:
        positions = convert(tables.position_embeddings.weight[first_position(model) :])
        types = None if is_distilbert else convert(tables.token_type_embeddings.weight)
    layers = []
    for block in (base.transformer if is_distilbert else base.encoder).layer:
        parts = [read_affine(block, name, convert) for name in names]
        qkv = Affine(*(torch.cat(tensors) for tensors in zip(*parts[:3], strict=True)))
        layers.append(Layer(qkv, *parts[3:]))
    return Encoder(
        words=convert(tables.word_embeddings.weight),
        positions=positions,
        types=types,
        embedding_norm=read_affine(tables, "LayerNorm", convert),
        layers=layers,
        heads=model.config.num_attention_heads,
        epsilon=tables.LayerNorm.eps,
        is_distilbert=is_distilbert,
        distances=distances,
    )


def _embed_distances(deberta: Any) -> Tensor:
    """Look up the embedding of each distance that fits the model, in ascending order."""
    table = deberta.encoder.get_rel_embedding()
    longest = table.new_empty(deberta.config.max_position_embeddings, 0)
    # Far distances share their embeddings, in buckets of logarithmic size.
    ahead = deberta.encoder.get_rel_pos(longest[:1], longest)[0, :, 0]
    buckets = torch.cat([-ahead[1:].flip(0), ahead]) + len(table) // 2
    return embedding(buckets.clamp(0, len(table) - 1), table)


def read_head(model: PreTrainedModel, convert: Convert) -> Head:
    """Read the weights of a masked-LM head, each passed through `convert`."""
    names = _HEADS[model.config.model_type]
    dense, norm, decoder = (read_affine(model, name, convert) for name in names)
    module: Any = model.get_submodule(names[1])
    return Head(dense, norm, decoder, module.eps)


def read_affine(parent: nn.Module, name: str, convert: Convert) -> Affine:
    """Read the weight and bias of the submodule `name`, each passed through `convert`."""
    module: Any = parent.get_submodule(name)
    return Affine(convert(module.weight), convert(module.bias))


class Products:
    """Linear layers through torch's usual operations, on any device."""

    def __init__(self) -> None:
        self._scratch = torch.empty(0)

    def linear(self, inputs: Tensor, layer: Affine) -> Tensor:
        """Map [rows, inputs] to [rows, outputs].

        The next call of `linear` or `gelu` overwrites the result.
        """
        output = self._reserve(inputs, layer)
        return torch.addmm(layer.bias, inputs, layer.weight.T, out=output)

    def gelu(self, inputs: Tensor, layer: Affine) -> Tensor:
        """Do as `linear` does, and apply GELU."""
        output: Tensor = torch.ops.aten.gelu_(self.linear(inputs, layer))
        return output

    def add(self, skipped: Tensor, inputs: Tensor, layer: Affine) -> Tensor:
        """Apply a layer to [rows, inputs], and add `skipped`, of shape [rows, outputs]."""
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


class AutogradProducts(Products):
    """Linear layers for training. They overwrite nothing, so autograd can follow them."""

    def linear(self, inputs: Tensor, layer: Affine) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return linear(inputs, *layer)
        # In bfloat16 the product goes to oneDNN, which must see few shapes.
        rows = pad(inputs.bfloat16(), (0, 0, 0, -len(inputs) % _TRAINING_STEP))
        return linear(rows, *layer)[: len(inputs)]

    def gelu(self, inputs: Tensor, layer: Affine) -> Tensor:
        return gelu(self.linear(inputs, layer))

    def add(self, skipped: Tensor, inputs: Tensor, layer: Affine) -> Tensor:
        # torch is slow to add tensors of two dtypes, as they are under mixed precision.
        return skipped + self.linear(inputs, layer).to(skipped.dtype)


def choose_products(device: torch.device, dtype: torch.dtype) -> Products:
    """Take oneDNN on an AMD CPU with AVX-512, where torch's default, MKL, is slower.

    Only AMD has SSE4a.
    """
    cpu = cpu_features()
    gains = cpu.get("sse4a") and cpu.get("avx512_f") and dtype == torch.float32
    allowed = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
    if gains and allowed and device.type == "cpu":
        return OneDnnProducts()
    return Products()


def _fill(output: Tensor, inputs: Tensor, layer: Affine, activation: str) -> Tensor:
    """Compute a linear layer with oneDNN, block by block, into `output`: [rows, outputs]."""
    for rows, target in zip(inputs.split(_BLOCK), output.split(_BLOCK), strict=True):
        if missing := -len(rows) % _STEP:
            rows = pad(rows, (0, 0, 0, missing))
        # The last argument asks for GELU without an approximation.
        block = torch.ops.mkldnn._linear_pointwise(rows, *layer, activation, [], "none")
        target.copy_(block[: len(target)])
    return output


class Activations(NamedTuple):
    """The inputs of a layer's `attention_out`, `up` and `down`, each [rows, inputs]."""

    context: Tensor
    middle: Tensor
    hidden: Tensor


@dataclass
class PackedEncoder:
    """A BERT encoder for batches without padding, in inference and in training.

    Each layer maps states x, of shape [pieces, width], to

        y = LayerNorm(x + dropout(attention(x) W_out))
        z = LayerNorm(y + dropout(GELU(y W_up) W_down))

    The last layer computes only the rows that are read: the batch's masked pieces.

    weights (Encoder): On the device and in the dtype to compute in.
    products (Products): Applies the linear layers.
    attention (Callable): Makes the attention for a batch that has no patches.
    dropout (float): The rate for the hidden states. Attention has its own.
    """

    weights: Encoder
    products: Products
    attention: Callable[[Batch, torch.device], Attention]
    dropout: float = 0.0

    @classmethod
    def for_inference(
        cls, model: PreTrainedModel, device: torch.device, dtype: torch.dtype
    ) -> Self:
        """Make an encoder with the fastest products and attention that the device has."""
        weights = read_encoder(model, partial(Tensor.to, device=device, dtype=dtype))
        head_width = weights.words.shape[1] // weights.heads
        attention: Any = choose_attention(device, dtype, weights.heads, head_width)
        if weights.distances is not None:
            attention = partial(RelativeAttention, rate=0.0, table=weights.distances)
        return cls(weights, choose_products(device, dtype), attention)

    @classmethod
    def for_training(cls, model: PreTrainedModel, dropout: float) -> Self:
        """Make an encoder on the model's own weights, so that the gradients arrive there."""
        weights = read_encoder(model, lambda tensor: tensor)
        attention: Any = partial(DropoutAttention, rate=dropout)
        if weights.distances is not None:
            attention = partial(
                RelativeAttention, rate=dropout, table=weights.distances
            )
        products: Products = AutogradProducts()
        if not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu"):
            products = choose_products(weights.words.device, weights.words.dtype)
        return cls(weights, products, attention, dropout)

    def __call__(self, batch: Batch) -> Tensor:
        """Compute the masked pieces' last hidden states, of shape [masks, width]."""
        states = self.embed(batch)
        kind = BlockAttention if batch.blocks else self.attention
        attention = kind(batch, states.device)
        for layer in self.weights.layers[:-1]:
            states = self.apply_layer(layer, states, attention)[0]
        are_all = len(batch.masked) == len(batch.ids) and not batch.blocks
        rows = None if are_all else upload(batch.masked, states.device)
        return self.apply_layer(self.weights.layers[-1], states, attention, rows)[0]

    def embed(self, batch: Batch) -> Tensor:
        """Compute the first layer's input, of shape [pieces, width]."""
        weights, device = self.weights, self.weights.words.device
        states = embedding(upload(batch.ids, device), weights.words)
        if weights.types is not None:
            states += embedding(upload(batch.types, device), weights.types)
        if weights.positions is not None:
            states += embedding(upload(batch.positions, device), weights.positions)
        return drop(self._normalize(states, weights.embedding_norm), self.dropout)

    def apply_layer(
        self,
        layer: Layer,
        states: Tensor,
        attend: Attention,
        rows: Tensor | None = None,
    ) -> tuple[Tensor, Activations]:
        """Run one transformer layer.

        states (Tensor): [pieces, width]
        rows (Tensor | None): [masks] The only pieces to compute. None computes all.
        RETURNS (tuple[Tensor, Activations]): The [rows, width] output, and the inputs of
            the layer's products, which the next call may overwrite.
        """
        products, width = self.products, states.shape[1]
        if isinstance(attend, RelativeAttention):
            projected = products.linear(
                torch.cat([states, attend.distances]), layer.qkv
            )
            context = attend(*self._split_heads(projected), masked_only=False)
            if rows is not None:
                states, context = states[rows], context[rows]
        elif rows is None:
            projected = products.linear(states, layer.qkv)
            context = attend(*self._split_heads(projected), masked_only=False)
        else:
            # All pieces give keys and values, but only the rows need a query.
            parts = (torch.split(x, [width, 2 * width]) for x in layer.qkv)
            for_query, for_others = map(Affine, *parts)
            key, value = self._split_heads(products.linear(states, for_others))
            states = states.index_select(0, rows)
            (query,) = self._split_heads(linear(states, *for_query))
            context = attend(query, key, value, masked_only=True)
        context = context.flatten(1)
        rate = 0.0 if self.weights.is_distilbert else self.dropout  # It has none here.
        middle = self._add(states, context, layer.attention_out, rate)
        middle = self._normalize(middle, layer.attention_norm)
        hidden = products.gelu(middle, layer.up)
        output = self._add(middle, hidden, layer.down, self.dropout)
        output = self._normalize(output, layer.output_norm)
        return output, Activations(context, middle, hidden)

    def _add(self, skip: Tensor, inputs: Tensor, layer: Affine, rate: float) -> Tensor:
        """Apply a linear layer and dropout, and add a skip connection."""
        if rate:
            return skip + drop(self.products.linear(inputs, layer).to(skip.dtype), rate)
        return self.products.add(skip, inputs, layer)

    def _normalize(self, states: Tensor, norm: Affine) -> Tensor:
        return layer_norm(states, states.shape[1:], *norm, eps=self.weights.epsilon)

    def _split_heads(self, projected: Tensor) -> tuple[Tensor, ...]:
        """Split [rows, n * width] into n tensors of shape [rows, heads, head width]."""
        heads, width = self.weights.heads, self.weights.words.shape[1]
        return projected.view(len(projected), -1, heads, width // heads).unbind(1)
