"""Run the same int8 weights on ONNX Runtime, which the package uses, and on its rivals.

python -m benchmarks.int8_runtimes DATA
"""

import sys
from collections.abc import Callable
from pathlib import Path
from threading import local
from typing import Any

import numpy as np
import torch
import typer
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, scaled_dot_product_attention

from spacy_normnet.encoders.build import PackedMaskedLM
from spacy_normnet.encoders.int8.encoder import Int8Encoder
from spacy_normnet.encoders.int8.graph import GraphBuilder, Rows
from spacy_normnet.encoders.int8.smoothquant import Int8Block, Int8Linear, Int8Weights
from spacy_normnet.scoring.runner import Runner

from .corpora import held_out_reviews
from .workload import CPU, Workload, print_table


class OpenVINOGraph(GraphBuilder):
    """OpenVINO finds int8 products by their dequantizing inputs."""

    def multiply(self, rows: Rows, product: Int8Linear) -> str:
        steps, row_scale, zero = rows
        inputs = self.add("DequantizeLinear", steps, np.float32(1), zero)
        weight = self.add("DequantizeLinear", product.weight, product.scale, axis=1)
        return self.add("Mul", self.add("MatMul", inputs, weight), row_scale)

    def divide(self, x: str, scale: str, zero_point: str) -> str:
        scaled = self.add("Mul", x, self.add("Reciprocal", scale))
        return self.add("QuantizeLinear", scaled, np.float32(1), zero_point)

    def attend(self, query: str, key: str, value: str) -> str:
        split = np.array([0, 0, self.heads, 64])
        query, key, value = (
            self.add("Transpose", self.add("Reshape", x, split), perm=order)
            for x, order in [
                (query, [0, 2, 1, 3]),
                (key, [0, 2, 3, 1]),
                (value, [0, 2, 1, 3]),
            ]
        )
        fit = self.add("Mul", self.add("MatMul", query, key), np.float32(64**-0.5))
        context = self.add("MatMul", self.add("Softmax", fit), value)
        context = self.add("Transpose", context, perm=[0, 2, 1, 3])
        return self.add("Reshape", context, np.array([0, 0, self.heads * 64]))


class OpenVINOEncoder(Int8Encoder):
    def _compile(self, weights: Int8Weights) -> Callable[[dict[str, Any]], Any]:
        # Without this package, OpenVINO sends no usage report when it is imported.
        sys.modules["openvino_telemetry"] = None
        import openvino

        exact, core = self._exact.weights, openvino.Core()
        graph = OpenVINOGraph(exact.heads, exact.epsilon).build(weights)
        model = core.compile_model(
            core.read_model(graph),
            "CPU",
            {"NUM_STREAMS": torch.get_num_threads(), "INFERENCE_PRECISION_HINT": "f32"},
        )
        thread = local()

        def run(inputs: dict[str, Any]) -> Any:
            if not hasattr(thread, "request"):
                thread.request = model.create_infer_request()
            thread.request.start_async(inputs)
            thread.request.wait()
            return thread.request.get_output_tensor().data.copy()

        return run


class TorchEncoder(Int8Encoder):
    """oneDNN's int8 product: the one that torch has not deprecated and is fast on AVX2."""

    def _compile(self, weights: Int8Weights) -> Callable[[dict[str, Any]], Any]:
        self._layers = weights.layers
        self._packed: dict[int, Tensor] = {}
        return self._forward

    @torch.inference_mode()
    def _forward(self, inputs: dict[str, Any]) -> Any:
        states = torch.from_numpy(inputs["states"])
        for layer in self._layers:
            rows = self._quantize(states)
            query, key, value = (
                self._linear(rows, part)
                .unflatten(2, (self._exact.weights.heads, -1))
                .transpose(1, 2)
                for part in (layer.query, layer.key, layer.value)
            )
            context = (
                scaled_dot_product_attention(query, key, value)
                .transpose(1, 2)
                .flatten(2)
            )
            if layer is self._layers[-1]:
                states, context = (
                    x.flatten(0, 1)[inputs["masked"]] for x in (states, context)
                )
            states = self._finish(layer.attention, self._quantize(context), states)
            hidden = gelu(self._linear(self._quantize(states), layer.up))
            scale = hidden.amax(-1, keepdim=True).clamp_(min=2.54).div_(239)
            rows = hidden.div_(scale).add_(16.5).to(torch.uint8), scale, 16
            states = self._finish(layer.feed_forward, rows, states)
        return states.numpy()

    def _quantize(self, x: Tensor) -> tuple[Tensor, Tensor, int]:
        scale = x.abs().amax(-1, keepdim=True).clamp_(min=1e-6).div_(127)
        return (x / scale).add_(128.5).to(torch.uint8), scale, 128

    def _linear(self, rows: tuple[Tensor, Tensor, int], product: Int8Linear) -> Tensor:
        steps, scale, zero = rows
        onednn, key = torch.ops.onednn, id(product.weight)
        if key not in self._packed:
            self._packed[key] = onednn.qlinear_prepack(
                product.weight.T.contiguous(), None
            )
        zeros = torch.zeros(len(product.scale), dtype=torch.int64)
        weight = self._packed[key], product.scale, zeros, None
        output = onednn.qlinear_pointwise(
            steps, 1.0, zero, *weight, 1.0, 0, torch.float32, "none", [], ""
        )
        return output.mul_(scale).add_(product.bias)

    def _finish(
        self, block: Int8Block, rows: tuple[Tensor, Tensor, int], states: Tensor
    ) -> Tensor:
        total = self._linear(rows, block.out).addcmul_(states, block.skip)
        return layer_norm(
            total, total.shape[-1:], *block.norm, eps=self._exact.weights.epsilon
        )


def main(data: Path, sentences: int = 128, rounds: int = 3) -> None:
    workload = Workload(held_out_reviews(data)[:sentences])
    checkpoint = workload.checkpoint
    scorers = {}
    for name, encoder in [
        ("ONNX Runtime", Int8Encoder),
        ("OpenVINO", OpenVINOEncoder),
        ("torch", TorchEncoder),
    ]:
        network = PackedMaskedLM(
            checkpoint.model, encoder(checkpoint), CPU, torch.float32
        )
        scorers[name] = workload.through(Runner(checkpoint, network, CPU))
    print_table(workload, *workload.race(scorers, rounds))


if __name__ == "__main__":
    typer.run(main)
