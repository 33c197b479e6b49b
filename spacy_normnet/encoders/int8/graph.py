"""The int8 encoder as a graph for ONNX Runtime."""

from itertools import count
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from .smoothquant import Int8Block, Int8Linear, Int8Weights

# A uint8 matrix, the scale of each of its rows, and the integer that stands for zero.
Rows = tuple[str, str, str]

# GELU is never below -0.17, so its output leaves most of the 256 steps to the positive side.
_GELU_ZERO = 16
_GELU_FLOOR = 0.17


class GraphBuilder:
    """Builds the ONNX graph of a quantized encoder.

    Inputs: `states` [sequences, length, width], normalized embeddings; `masked`
    [masks], indices among all pieces. Output: the last states there, [masks, width].
    """

    def __init__(self, heads: int, epsilon: float) -> None:
        self.heads = heads
        self.epsilon = epsilon
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        # The graph is filled in place: these two helpers would each copy all weights.
        self._model = helper.make_model(
            helper.make_graph([], "encoder", [], []), opset_imports=opsets, ir_version=8
        )
        self._names = (f"v{i}" for i in count())

    def build(self, encoder: Int8Weights) -> bytes:
        width = len(encoder.embedding_norm.weight)
        # Only attention needs the sequences apart. Between layers, a row is a piece.
        apart, flat = self.add("Shape", "states"), np.array([-1, width])
        states = self.add("Reshape", "states", flat)
        for layer in encoder.layers:
            rows = self.quantize(states)
            # A key's bias shifts all of a query's scores alike, which softmax undoes.
            key = self.multiply(rows, layer.key)
            query, value = (self.linear(rows, x) for x in (layer.query, layer.value))
            parts = [self.add("Reshape", x, apart) for x in (query, key, value)]
            context = self.add("Reshape", self.attend(*parts), flat)
            if layer is encoder.layers[-1]:
                states, context = (
                    self.add("Gather", x, "masked") for x in (states, context)
                )
            states = self.finish(layer.attention, self.quantize(context), states)
            hidden = self.gelu(
                self.multiply(self.quantize(states), layer.up), layer.up.bias
            )
            states = self.finish(layer.feed_forward, self.quantize_gelu(hidden), states)
        graph, describe = self._model.graph, helper.make_tensor_value_info
        graph.input.extend(
            [
                describe("states", TensorProto.FLOAT, ["sequences", "length", width]),
                describe("masked", TensorProto.INT64, ["masks"]),
            ]
        )
        graph.output.append(describe(states, TensorProto.FLOAT, ["masks", width]))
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
        """Quantize with one scale for each row, so that no piece depends on its neighbours."""
        return self._to_steps(x, self.add("Abs", x), 1e-6, 128)

    def quantize_gelu(self, x: str) -> Rows:
        least = _GELU_FLOOR * (255 - _GELU_ZERO) / _GELU_ZERO
        return self._to_steps(x, x, least, _GELU_ZERO)

    def multiply(self, rows: Rows, product: Int8Linear) -> str:
        """Multiply quantized rows by a layer's weight, without its bias."""
        steps, row_scale, zero = rows
        return self.add(
            "com.microsoft.MatMulIntegerToFloat",
            steps,
            product.weight,
            row_scale,
            product.scale,
            zero,
        )

    def linear(self, rows: Rows, product: Int8Linear) -> str:
        return self.add("Add", self.multiply(rows, product), product.bias)

    def attend(self, query: str, key: str, value: str) -> str:
        return self.add(
            "com.microsoft.MultiHeadAttention", query, key, value, num_heads=self.heads
        )

    def gelu(self, x: str, bias: Tensor) -> str:
        return self.add("com.microsoft.BiasGelu", x, bias)

    def finish(self, block: Int8Block, rows: Rows, states: str) -> str:
        # The fused SkipLayerNormalization is three times slower than its parts.
        total = self.add(
            "Add", self.linear(rows, block.out), self.add("Mul", states, block.skip)
        )
        return self.add("LayerNormalization", total, *block.norm, epsilon=self.epsilon)

    def _to_steps(self, x: str, sizes: str, least: float, zero: int) -> Rows:
        largest = self.add(
            "Max", self.add("ReduceMax", sizes, axes=[-1]), np.float32(least)
        )
        scale = self.add("Div", largest, np.float32(255 - zero))
        zero_point = self.constant(np.uint8(zero))
        return self.divide(x, scale, zero_point), scale, zero_point

    def divide(self, x: str, scale: str, zero_point: str) -> str:
        """Divide each row by its scale, and round it to uint8."""
        scales = self.add("Reshape", scale, np.array([-1]))
        zero_points = self.add("Expand", zero_point, self.add("Shape", scales))
        return self.add("QuantizeLinear", x, scales, zero_points, axis=0)
