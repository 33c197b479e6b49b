"""A sentence encoder that is stored as an ONNX graph, and runs without torch."""

import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load, save

from ..base.compatibility import check_version
from ..base.files import read_saved_json
from .batches import MaskedInput, PieceTokenizer, pack
from .graph_runner import Floats, GraphRunner, Tables
from .text_windows import SentenceSettings, Text, WindowCutter

FORMAT_VERSION = 1
# These average the pieces that a window marks. For "cls" that is only the first.
POOLINGS = ("cls", "mean")

# The word pieces of a batch whose states are held in memory at once.
_BATCH_PIECES = 8192


class ExportedEncoder:
    """Gives the vectors of the `SentenceEncoder` that it was made from. Threads may share it.

    graph (bytes), tables (Tables): As from `build_graph`.
    threads (int): The most threads for one batch. 0 is one for each core.
    """

    def __init__(
        self, graph: bytes, tables: Tables, cutter: WindowCutter, threads: int = 0
    ) -> None:
        self._graph, self._tables, self._cutter = graph, tables, cutter
        self._threads = threads

    @classmethod
    def from_disk(cls, folder: Path, threads: int = 0) -> Self:
        """Load what `to_disk` saved."""
        state = read_saved_json(folder / "encoder.json", "version")
        check_version(state["version"], FORMAT_VERSION, "exported encoder")
        backend = (folder / "tokenizer.json").read_text("utf-8")
        cutter = WindowCutter(
            PieceTokenizer.from_saved(backend, state["pieces"]),
            SentenceSettings(**state["settings"]),
            state["length"],
        )
        tables = Tables(**load((folder / "tables.safetensors").read_bytes()))
        self = cls((folder / "layers.onnx").read_bytes(), tables, cutter, threads)
        self.embed(
            [""]
        )  # A damaged graph should fail now, and not on the first request.
        return self

    def to_disk(self, folder: Path) -> None:
        """Write the graph, the embedding tables, the tokenizer and the settings."""
        folder.mkdir(parents=True, exist_ok=True)
        backend, pieces = self._cutter.pieces.to_saved()
        state = {
            "version": FORMAT_VERSION,
            "settings": self._cutter.settings._asdict(),
            "length": self._cutter.length,
            "pieces": pieces,
        }
        tables = {key: x for key, x in self._tables._asdict().items() if x is not None}
        (folder / "encoder.json").write_text(json.dumps(state), "utf-8")
        (folder / "tokenizer.json").write_text(backend, "utf-8")
        (folder / "tables.safetensors").write_bytes(save(tables))
        (folder / "layers.onnx").write_bytes(self._graph)

    def embed(self, texts: Sequence[Text]) -> Floats:
        """Return the unit vectors of one or more texts, of shape [texts, width]."""
        return self._cutter.embed(texts, self._embed_windows)

    def _embed_windows(self, windows: Sequence[MaskedInput]) -> Floats:
        parts, threads = [], self._threads or os.cpu_count() or 1
        numbers = np.cumsum([len(x.ids) for x in windows]) // _BATCH_PIECES
        for some in np.split(
            np.arange(len(windows)), np.flatnonzero(np.diff(numbers)) + 1
        ):
            batch = pack([[windows[i]] for i in some], None)
            starts = batch.counts.cumsum() - batch.counts
            parts.append(np.add.reduceat(self._runner(batch, threads), starts))
        return np.concatenate(parts)

    @cached_property
    def _runner(self) -> GraphRunner:
        return GraphRunner(self._graph, self._tables)

    def __getstate__(self) -> dict[str, Any]:
        return {key: x for key, x in vars(self).items() if key != "_runner"}
