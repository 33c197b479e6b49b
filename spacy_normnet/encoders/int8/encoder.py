"""Run a quantized encoder on the CPU, in an ONNX Runtime session."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...system.extras import require
from ..batches import Batch
from ..checkpoint import Checkpoint
from ..packed import PackedEncoder
from .smoothquant import Int8Weights, quantize

# Pieces in one call: small enough for a core's cache, and to share out evenly.
_CALL_TOKENS = 192


class Int8Encoder:
    """Computes the same states as `PackedEncoder`, with int8 matrix products.

    A call holds sequences of one length and runs on one thread, so its arithmetic
    is the same to the bit in any batch. That matters: a last-bit difference can flip
    a rounding, which later layers amplify.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._exact = PackedEncoder(
            checkpoint.model, torch.device("cpu"), torch.float32
        )
        weights = quantize(checkpoint, self._exact)
        self._exact.weights.layers.clear()  # Only its embeddings are still needed.
        self._embedding_norm = weights.embedding_norm
        self._run = self._compile(weights)

    def _compile(self, weights: Int8Weights) -> Callable[[dict[str, Any]], Any]:
        runtime = require("onnxruntime", "Precision 'int8'", "int8")
        require("onnx", "Precision 'int8'", "int8")
        from .graph import GraphBuilder

        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # No two calls have the same shape.
        options.graph_optimization_level = (
            runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        )
        model = self._exact.weights
        graph = GraphBuilder(model.heads, model.epsilon).build(weights)
        session = runtime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )
        return lambda inputs: session.run(None, inputs)[0]

    def __call__(self, batch: Batch) -> Tensor:
        """Compute the masked pieces' last hidden states, of shape [masks, width]."""
        exact = self._exact
        states = exact.normalize(exact.embed(batch), self._embedding_norm).numpy()
        calls = [
            {
                "states": states[run.pieces].reshape(run.size, run.length, -1),
                "masked": batch.masked[run.masked] - run.pieces.start,
            }
            for run in batch.runs(_CALL_TOKENS)
        ]
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            # The largest go first, so that the threads finish together.
            order = sorted(range(len(calls)), key=lambda i: -calls[i]["states"].size)
            futures = {i: pool.submit(self._run, calls[i]) for i in order}
        outputs = [futures[i].result() for i in range(len(calls))]
        return torch.from_numpy(np.concatenate(outputs))
