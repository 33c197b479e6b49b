"""Run an encoder's ONNX graph on batches, without torch."""

from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.compatibility import require
from .batches import Batch, Ints, Run

# Pieces in one call: small enough for a core's cache, and to share out evenly.
_CALL_TOKENS = 192
# Added to an attention score, this leaves it no weight.
_HIDDEN = np.float32(-1e9)
Floats = NDArray[np.float32]


class Tables(NamedTuple):
    """An encoder's embedding tables, each [entries, width]. A model may lack the last two.

    scales (Floats | None): [entries, 1] If `words` is in int8, each row's scale.
    """

    words: NDArray[Any]
    positions: Floats | None = None
    types: Floats | None = None
    scales: Floats | None = None

    def to_int8(self) -> "Tables":
        """Round the words to int8, which makes most of a small model four times smaller."""
        scales = abs(self.words).max(1, keepdims=True).clip(1e-12) / np.float32(127)
        words = (self.words / scales).round().astype(np.int8)
        return self._replace(words=words, scales=scales)

    def look_up(self, batch: Batch, pieces: slice) -> Floats:
        """Return the sum of the embeddings of some pieces, of shape [pieces, width]."""
        states = self.words[ids := batch.ids[pieces]]
        if self.scales is not None:
            states = states * self.scales[ids]
        if self.types is not None:
            states += self.types[batch.types[pieces]]
        if self.positions is not None:
            states += self.positions[batch.positions[pieces]]
        return states


class GraphRunner:
    """Computes the last hidden states of a graph from `GraphBuilder`. Threads may share it.

    Each call of the runtime holds sequences of one length, or one block, and uses one
    thread. So its result is the same to the last bit in any batch. That matters, because
    a difference in the last bit can flip a rounding, which later layers amplify.
    """

    def __init__(self, graph: bytes, tables: Tables) -> None:
        runtime = require("onnxruntime", "This model", "int8")
        # For Windows, and for a program that imported the runtime before this package.
        runtime.disable_telemetry_events()
        options, levels = runtime.SessionOptions(), runtime.GraphOptimizationLevel
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # No two calls have the same shape.
        options.graph_optimization_level = levels.ORT_DISABLE_ALL
        self._session = runtime.InferenceSession(
            graph, options, ["CPUExecutionProvider"]
        )
        self._tables = tables
        self._outputs = [x.name for x in self._session.get_outputs()]
        # Only a graph for patches has more inputs: a flag, a bias, and keys and values.
        self._window = [x.name for x in self._session.get_inputs()][3:]

    def __call__(self, batch: Batch, threads: int) -> Floats:
        """Compute the masked pieces' last hidden states, of shape [masks, width]."""
        if batch.blocks:
            with ThreadPoolExecutor(threads) as pool:
                parts = [x.result()[0] for x in self._submit_blocks(pool, batch)]
            return np.concatenate(parts)
        runs, compute = batch.runs(_CALL_TOKENS), partial(self._compute_run, batch)
        if threads == 1 or len(runs) == 1:
            return np.concatenate(list(map(compute, runs)))
        # The largest go first, so that the threads finish together.
        order = sorted(range(len(runs)), key=lambda i: -runs[i].size * runs[i].length)
        with ThreadPoolExecutor(threads) as pool:
            futures = {i: pool.submit(compute, runs[i]) for i in order}
        return np.concatenate([futures[i].result() for i in sorted(futures)])

    def _compute_run(self, batch: Batch, run: Run) -> Floats:
        """Compute the states of the masked pieces in some equally long sequences."""
        states = self._tables.look_up(batch, run.pieces).reshape(
            run.size, run.length, -1
        )
        masked = batch.masked[run.masked] - run.pieces.start
        return self._run(self._outputs[:1], states, masked)[0]

    def _submit_blocks(
        self, pool: ThreadPoolExecutor, batch: Batch
    ) -> list[Future[list[Floats]]]:
        """Run each window for its keys and values and, once it is done, its patches."""
        states = self._tables.look_up(batch, slice(None))
        outputs, first = self._outputs, np.zeros(1, np.int64)
        windows = {
            pool.submit(self._run, outputs[1:], states[None, x.pieces], first): x.pieces
            for x in batch.blocks
            if not x.is_patch
        }
        patches = {
            i: pool.submit(
                self._run,
                outputs[:1],
                states[None, x.pieces],
                batch.masked[x.masked] - x.pieces.start,
                bias=(~x.sees * _HIDDEN)[None, None, x.owners],
                **dict(zip(self._window[1:], done.result(), strict=True)),
            )
            for done in as_completed(windows)
            for i, x in enumerate(batch.blocks)
            if x.window == windows[done]
        }
        return [patches[i] for i in sorted(patches)]

    def _run(
        self, outputs: list[str], states: Floats, masked: Ints, **window: Floats
    ) -> list[Floats]:
        """Run the graph once. Patches give their window's keys and values, and a bias."""
        inputs: dict[str, Any] = {"states": states, "masked": masked}
        if self._window:
            # Without a window its inputs are not read, but the runtime wants them all.
            unread = dict.fromkeys(self._window, np.array(_HIDDEN))
            inputs |= {"is_patch": np.array(bool(window)), **(window or unread)}
        return list(self._session.run(outputs, inputs))
