"""The int8 encoder as a graph for ONNX Runtime."""

from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto, helper, numpy_helper

from .bert import Affine
from .int8 import Int8Block, Int8Linear, Int8Weights

# A uint8 matrix, the scale of each of its rows, and the integer that stands for zero. In a
# graph that is not quantized, it is the float32 matrix alone.
Rows = tuple[str, ...]

# GELU is never below -0.17, so its output leaves most of the 256 steps to the positive side.
_GELU_ZERO = 16
_GELU_FLOOR = 0.17
_ATTENTION = "com.microsoft.MultiHeadAttention"


def _describe(*names: str) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in names]


class GraphBuilder:
    """Builds the ONNX graph of a quantized encoder.

    Inputs: `states` [sequences, length, width], summed embeddings; `masked`
    [masks], indices among all pieces. With `is_patch`, attention also reads each layer's
    `keyN` and `valueN`, [1, window, width], and adds `bias` [1, 1, length, window + length].
    Outputs: the masks' last states, [masks, width]; then each layer's keys and values.

    is_int8 (bool): Whether the weights are quantized. Else the products are in float32.
    has_patches (bool): Without patches, it has only the first two inputs and one output.
    """

    def __init__(
        self, heads: int, epsilon: float, is_int8: bool, has_patches: bool
    ) -> None:
        self.heads, self.epsilon = heads, epsilon
        self.is_int8, self.has_patches = is_int8, has_patches
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        # The graph is filled in place: these two helpers would each copy all weights.
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []), opset_imports=opsets, ir_version=8
        )
        self._names = (f"v{i}" for i in count())

    def build(self, encoder: Int8Weights) -> bytes:
        """Return the serialized ONNX model."""
        width = len(encoder.embedding_norm.weight)
        # Only attention needs the sequences apart. Between layers, a row is a piece.
        apart, flat = self.add("Shape", "states"), np.array([-1, width])
        states = self.normalize(
            self.add("Reshape", "states", flat), encoder.embedding_norm
        )
        own: list[str] = []
        for n, layer in enumerate(encoder.layers):
            rows = self.quantize(states)
            # In BERT a key's bias shifts all of a query's scores alike, to no effect.
            is_relative = layer.distances is not None
            key = (self.linear if is_relative else self.multiply)(rows, layer.key)
            query, value = (self.linear(rows, x) for x in (layer.query, layer.value))
            parts = [self.add("Reshape", x, apart) for x in (query, key, value)]
            own += parts[1:]
            if layer.distances is None:
                context = self.attend(n, *parts)
            else:
                context = self.attend_relative(layer.distances.numpy(), *parts)
            context = self.add("Reshape", context, flat)
            if layer is encoder.layers[-1]:
                states, context = (
                    self.add("Gather", x, "masked") for x in (states, context)
                )
            states = self.finish(layer.attention, self.quantize(context), states)
            hidden = self.multiply(self.quantize(states), layer.up)
            hidden = self.add("com.microsoft.BiasGelu", hidden, layer.up.bias)
            states = self.finish(layer.feed_forward, self.quantize_gelu(hidden), states)
        graph, describe = self._model.graph, helper.make_tensor_value_info
        graph.input.extend(_describe("states"))
        graph.input.append(describe("masked", TensorProto.INT64, ["masks"]))
        graph.output.extend(_describe(states))
        if self.has_patches:
            layers = range(len(encoder.layers))
            kept = (f"{name}{n}" for n in layers for name in ("key", "value"))
            graph.input.append(describe("is_patch", TensorProto.BOOL, []))
            graph.input.extend(_describe("bias", *kept))
            graph.output.extend(_describe(*own))
        return bytes(self._model.SerializeToString())

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, whose inputs are names or constants, and return its output's name."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = next(self._names)
        domain, _, operator = operator.rpartition(".")
        self._model.graph.node.append(
            helper.make_node(operator, names, [output], domain=domain, **attributes)
        )
        return output

    def constant(self, value: Any) -> str:
        name = next(self._names)
        tensor = numpy_helper.from_array(np.asarray(value), name)
        self._model.graph.initializer.append(tensor)
        return name

    def quantize(self, x: str) -> Rows:
        """Quantize with one scale for each row, so that no piece depends on its neighbours.

        Fixed scales would save a twentieth of the time, and add half to the error.
        """
        return (
            self._to_steps(x, self.add("Abs", x), 1e-6, 128) if self.is_int8 else (x,)
        )

    def quantize_gelu(self, x: str) -> Rows:
        """Quantize GELU's output, which is hardly ever negative, with a low zero point."""
        least = _GELU_FLOOR * (255 - _GELU_ZERO) / _GELU_ZERO
        return self._to_steps(x, x, least, _GELU_ZERO) if self.is_int8 else (x,)

    def multiply(self, rows: Rows, product: Int8Linear) -> str:
        """Multiply quantized rows by a layer's weight, without its bias."""
        if not self.is_int8:
            return self.add("MatMul", *rows, product.weight)
        steps, row_scale, zero = rows
        inputs = steps, product.weight, row_scale, product.scale, zero
        return self.add("com.microsoft.MatMulIntegerToFloat", *inputs)

    def linear(self, rows: Rows, product: Int8Linear) -> str:
        return self.add("Add", self.multiply(rows, product), product.bias)

    def attend(self, layer: int, query: str, key: str, value: str) -> str:
        """Add attention, in two branches: patches also attend to their window.

        The other branch has no bias, and so gets a faster kernel.
        """
        if not self.has_patches:
            return self.add(_ATTENTION, query, key, value, num_heads=self.heads)
        first = len(self._model.graph.node)
        keys = self.add("Concat", f"key{layer}", key, axis=1)
        values = self.add("Concat", f"value{layer}", value, axis=1)
        inputs = query, keys, values, "", "", "bias"
        patch = self._branch(first, self.add(_ATTENTION, *inputs, num_heads=self.heads))
        output = self.add(_ATTENTION, query, key, value, num_heads=self.heads)
        plain = self._branch(first, output)
        return self.add("If", "is_patch", then_branch=patch, else_branch=plain)

    def attend_relative(self, distances: Any, query: str, key: str, value: str) -> str:
        """Add DeBERTa's attention, by the same steps as `RelativeAttention`."""
        table = distances.reshape(len(distances), 2, self.heads, -1).transpose(
            1, 2, 3, 0
        )
        scale = (3 * table.shape[2]) ** -0.5
        length = self.add("Shape", query, start=1, end=2)

        def cut(x: str, start: Any, end: Any) -> str:
            return self.add("Slice", x, start, end, [-1])

        def by_distance(pieces: str, entries: Any) -> str:
            middle = len(distances) // 2
            ends = (
                self.add("Sub", [middle + 1], length),
                self.add("Add", [middle], length),
            )
            pieces = self.add("Reshape", pieces, [0, 0, self.heads, -1])
            pieces = self.add("Transpose", pieces, perm=[0, 2, 1, 3])
            # In float32, these tables would be nearly as large as the int8 layers.
            stored = (entries * scale).astype(
                np.float16 if self.is_int8 else np.float32
            )
            near = self.add(
                "Cast", cut(self.constant(stored), *ends), to=TensorProto.FLOAT
            )
            products = self.add("MatMul", pieces, near)
            products = self.add("Reshape", products, [0, 0, -1])
            shifted = cut(products, self.add("Sub", length, [1]), [-1])
            shape = self.add("Concat", [0, 0], length, [-1], axis=0)
            return cut(self.add("Reshape", shifted, shape), [0], length)

        of_keys = self.add("Transpose", by_distance(key, table[0]), perm=[0, 1, 3, 2])
        bias = self.add("Add", by_distance(query, table[1, ..., ::-1]), of_keys)
        inputs = query, key, value, "", "", bias
        return self.add(_ATTENTION, *inputs, num_heads=self.heads, scale=scale)

    def _branch(self, first: int, output: str) -> GraphProto:
        """Move the nodes from the index `first` on into a graph of their own."""
        nodes = self._model.graph.node
        branch = helper.make_graph(nodes[first:], output, [], _describe(output))
        del nodes[first:]
        return branch

    def finish(self, block: Int8Block, rows: Rows, states: str) -> str:
        """End an attention or feed-forward block: its output layer, skip and layer norm."""
        # The fused SkipLayerNormalization is three times slower than its parts.
        output = self.linear(rows, block.out)
        total = self.add("Add", output, self.add("Mul", states, block.skip))
        return self.normalize(total, block.norm)

    def normalize(self, states: str, norm: Affine) -> str:
        return self.add("LayerNormalization", states, *norm, epsilon=self.epsilon)

    def _to_steps(self, x: str, sizes: str, least: float, zero: int) -> Rows:
        """Round each row to uint8, so that its largest size, or `least`, becomes 255."""
        largest = self.add("ReduceMax", sizes, axes=[-1])
        largest = self.add("Max", largest, np.float32(least))
        scale = self.add("Div", largest, np.float32(255 - zero))
        zero_point = self.constant(np.uint8(zero))
        scales = self.add("Reshape", scale, np.array([-1]))
        zero_points = self.add("Expand", zero_point, self.add("Shape", scales))
        steps = self.add("QuantizeLinear", x, scales, zero_points, axis=0)
        return steps, scale, zero_point
