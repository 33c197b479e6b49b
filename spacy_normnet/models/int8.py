"""Quantize a BERT-like encoder to int8, and run it on the CPU with ONNX Runtime.

Plain int8 fails on BERT because a few channels are far larger than the rest, and set the
scale for all. So the input x of each linear layer is first centred and smoothed (Xiao et
al., 2023, SmoothQuant), with statistics from a fixed sample of text:

    x' = (x - centre) / spread        W' = W * spread        b' = b + W centre

The left-hand step is folded into the weights that produce x, so it costs nothing later.
"""

from importlib.resources import files
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear

from ..base.compatibility import require
from .batches import Batch, MaskedInput, pack
from .bert import Activations, Affine, Encoder, Layer, PackedEncoder
from .checkpoint import Checkpoint
from .graph_runner import GraphRunner, Tables

# Without VNNI, x86 adds two neighbouring uint8 x int8 products in 16 bits, which
# holds 255 x 128. Bounding the sum of each pair of weights, rounding included, is as
# safe as the usual 7-bit weights and loses less.
_MOST_IN_A_PAIR = 127
_CPU = torch.device("cpu")


class Int8Encoder:
    """Computes the states of `PackedEncoder`, with int8 matrix products."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._runner = GraphRunner(*build_graph(checkpoint, "Precision 'int8'"))

    def __call__(self, batch: Batch) -> Tensor:
        """Compute the masked pieces' last hidden states, of shape [masks, width]."""
        return torch.from_numpy(self._runner(batch, torch.get_num_threads()))


def build_graph(
    checkpoint: Checkpoint, purpose: str, is_int8: bool = True, has_patches: bool = True
) -> tuple[bytes, Tables]:
    """Return an encoder as a serialized ONNX model, and its embedding tables.

    purpose (str): What the error for a missing library says needs it.
    is_int8 (bool): Whether to quantize the layers. Else they stay in float32.
    has_patches (bool): Whether the graph must take batches with patches too.
    """
    for module in ("onnxruntime", "onnx"):
        require(module, purpose, "int8")
    from .int8_graph import GraphBuilder

    exact = PackedEncoder.for_inference(checkpoint.model, _CPU, torch.float32)
    own = exact.weights
    weights = quantize(checkpoint, exact) if is_int8 else _keep_float32(own)
    builder = GraphBuilder(own.heads, own.epsilon, is_int8, has_patches)
    tables = (x if x is None else x.numpy() for x in (own.positions, own.types))
    return builder.build(weights), Tables(own.words.numpy(), *tables)


class Int8Linear(NamedTuple):
    """A linear layer: an int8 weight [inputs, outputs], and float32 scale and bias [outputs].

    In a graph that is not quantized, the weight is float32, and the scale is not read.
    """

    weight: Tensor
    scale: Tensor
    bias: Tensor


class Int8Block(NamedTuple):
    """The end of an attention or feed-forward block: norm(out(x) + skip * input)."""

    out: Int8Linear
    skip: Tensor
    norm: Affine


class Int8Layer(NamedTuple):
    """A quantized transformer layer.

    distances (Tensor | None): For DeBERTa, the query and the key of each distance:
        [distances, 2 * width].
    """

    query: Int8Linear
    key: Int8Linear
    value: Int8Linear
    attention: Int8Block
    up: Int8Linear
    feed_forward: Int8Block
    distances: Tensor | None = None


class Int8Weights(NamedTuple):
    """A quantized encoder. `embedding_norm` replaces the model's, to smooth the first input."""

    embedding_norm: Affine
    layers: list[Int8Layer]


class Smoothing(NamedTuple):
    """A per-channel rescaling, which represents x as (x - centre) / spread."""

    centre: Tensor
    spread: Tensor


@torch.inference_mode()
def quantize(checkpoint: Checkpoint, encoder: PackedEncoder) -> Int8Weights:
    """Quantize a float32 encoder, by the activations that it has on a sample of text."""
    batch = _sample_batch(checkpoint)
    states, attention = encoder.embed(batch), encoder.attention(batch, _CPU)
    originals, layers = encoder.weights.layers, []
    first = entry = _find_smoothing(states, originals[0].qkv.weight)
    for layer, following in zip_longest(originals, originals[1:]):
        states, seen = encoder.apply_layer(layer, states, attention)
        # A layer's output is smoothed for the next layer. The last one's stays as it is.
        output = Smoothing(torch.zeros(states.shape[1]), torch.ones(states.shape[1]))
        if following is not None:
            output = _find_smoothing(states, following.qkv.weight)
        layers.append(_quantize_layer(layer, seen, entry, output))
        layers[-1] = layers[-1]._replace(distances=_project(encoder.weights, layer))
        entry = output
    return Int8Weights(_smooth_output(encoder.weights.embedding_norm, first), layers)


def _keep_float32(encoder: Encoder) -> Int8Weights:
    """Lay out an encoder as `quantize` does, but leave its weights as they are."""
    ones, layers = torch.ones(encoder.words.shape[1]), []
    for layer in encoder.layers:
        qkv = map(Affine, layer.qkv.weight.chunk(3), layer.qkv.bias.chunk(3))
        query, key, value, out, up, down = (
            Int8Linear(x.weight.T, ones, x.bias)
            for x in (*qkv, layer.attention_out, layer.up, layer.down)
        )
        attention = Int8Block(out, ones, layer.attention_norm)
        rest = up, Int8Block(down, ones, layer.output_norm), _project(encoder, layer)
        layers.append(Int8Layer(query, key, value, attention, *rest))
    return Int8Weights(encoder.embedding_norm, layers)


def _project(encoder: Encoder, layer: Layer) -> Tensor | None:
    """Return a layer's query and key for each of DeBERTa's distances, if it has any."""
    if (table := encoder.distances) is None:
        return None
    return linear(table, *layer.qkv)[:, : 2 * table.shape[1]]


def _quantize_layer(
    layer: Layer, seen: Activations, entry: Smoothing, output: Smoothing
) -> Int8Layer:
    """Quantize a layer whose input and output are smoothed by `entry` and `output`."""
    context = _find_smoothing(seen.context, layer.attention_out.weight)
    middle = _find_smoothing(seen.middle, layer.up.weight)
    query, key, value = map(Affine, layer.qkv.weight.chunk(3), layer.qkv.bias.chunk(3))
    # Attention averages its values, so smoothing them smooths its output.
    value = Affine(
        value.weight / context.spread[:, None],
        (value.bias - context.centre) / context.spread,
    )
    out = _round(_smooth_input(layer.attention_out, context))
    # The input of `down` comes out of GELU, so it cannot be smoothed for free.
    down = _round(layer.down, seen.hidden.mean(0))
    return Int8Layer(
        query=_round(_smooth_input(query, entry)),
        key=_round(_smooth_input(key, entry)),
        value=_round(_smooth_input(value, entry)),
        attention=_block(out, entry, _smooth_output(layer.attention_norm, middle)),
        up=_round(_smooth_input(layer.up, middle)),
        feed_forward=_block(down, middle, _smooth_output(layer.output_norm, output)),
    )


def read_sample() -> list[str]:
    """Return the varied sentences that ship with the package."""
    return (
        files(__package__).joinpath("int8_sample.txt").read_text("utf-8").splitlines()
    )


def _sample_batch(checkpoint: Checkpoint) -> Batch:
    """Pack the sample that ships with the package, with two masks in each line."""
    tokenizer, length = checkpoint.tokenizer, checkpoint.max_length
    random, inputs = np.random.default_rng(0), []
    for line in read_sample():
        ids = np.array(tokenizer.encode(line, truncation=True, max_length=length))
        first = random.integers(1, max(2, len(ids) - 2))
        inputs.append(MaskedInput(ids, len(ids), np.arange(first, first + 2)))
    inputs.sort(key=lambda x: len(x.ids))
    return pack([[x] for x in inputs], tokenizer.mask_token_id)


def _find_smoothing(inputs: Tensor, weight: Tensor) -> Smoothing:
    """Balance the size of each channel between a layer's inputs and its weight.

    spread = sqrt(size of the centred input / size of the weight's column).

    inputs (Tensor): [rows, channels]
    weight (Tensor): [outputs, channels]
    """
    centre = inputs.mean(0)
    # The fourth moment heeds outliers, but is steadier on a small sample than the maximum.
    input_size, weight_size = (
        x.pow(4).mean(0).pow(0.25).clamp(min=1e-5) for x in (inputs - centre, weight)
    )
    return Smoothing(centre, (input_size / weight_size).sqrt())


def _smooth_input(product: Affine, smoothing: Smoothing) -> Affine:
    """Adapt a linear layer to a smoothed input."""
    return Affine(
        product.weight * smoothing.spread,
        product.bias + product.weight @ smoothing.centre,
    )


def _smooth_output(norm: Affine, smoothing: Smoothing) -> Affine:
    """Adapt a layer norm to give a smoothed output."""
    return Affine(
        norm.weight / smoothing.spread,
        (norm.bias - smoothing.centre) / smoothing.spread,
    )


def _block(out: Int8Linear, skipped: Smoothing, norm: Affine) -> Int8Block:
    """End a block, with a skip connection that undoes the smoothing of its input."""
    return Int8Block(out._replace(bias=out.bias + skipped.centre), skipped.spread, norm)


def _round(product: Affine, mean_input: Tensor | None = None) -> Int8Linear:
    """Round a layer to int8, with one scale for each output.

    mean_input (Tensor | None): [inputs] If given, the bias cancels the mean rounding error.
    """
    weight, bias = product
    # What stays is allocated first, and one scratch matrix serves every step. Temporaries
    # between the kept weights would leave holes in the heap, of 0.3 GB for BERT-base.
    steps = torch.empty(weight.T.shape, dtype=torch.int8)
    scratch = weight.abs()
    largest = scratch.amax(1)
    sums = torch.add(weight[:, ::2], weight[:, 1::2], out=scratch[:, ::2])
    reach = torch.maximum(sums.abs_().amax(1), largest)
    scale = reach.clamp(min=1e-12) / _MOST_IN_A_PAIR
    rounded = torch.div(weight, scale[:, None], out=scratch).round_()
    steps.copy_(rounded.T)
    if mean_input is not None:
        bias = bias - rounded.mul_(scale[:, None]).sub_(weight) @ mean_input
    return Int8Linear(steps, scale, bias)
