"""Save and load a normalizer: gzipped JSON, and a folder for its generator."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from ...system.versions import check_version
from . import FORMAT_VERSION
from .counts import Counts
from .generation import Generation
from .generators import get_generators
from .mlm_reranker import MaskedLMReranker
from .normalizer import Normalizer
from .ranker import Ranker

FILE = "model.json.gz"
_GENERATOR = "seq2seq"


def save(normalizer: Normalizer | None, version: int, folder: Path) -> None:
    """Save a normalizer. None stands for the shipped one of that format version."""
    state: dict[str, Any] = {"version": version}
    if normalizer is not None:
        reranker = normalizer.reranker
        state.update(
            langs=normalizer.langs,
            generators=normalizer.generators,
            memory=normalizer.counts.to_json(),
            spelling=normalizer.spelling.text,
            casing=normalizer.casing and normalizer.casing.text,
            masked_lm=reranker and {"name": reranker.name, "weights": reranker.weights},
        )
        if normalizer.generation is not None:
            generator, ranker = normalizer.generation
            state["seq2seq"] = {"unit": generator.unit, "ranker": ranker.text}
            generator.checkpoint.save(folder / _GENERATOR)
    (folder / FILE).write_bytes(gzip.compress(json.dumps(state).encode(), 6, mtime=0))


def load(folder: Path, device: str) -> tuple[Normalizer | None, int]:
    """Load the normalizer and the format version that `save` was given."""
    data = (folder / FILE).read_bytes()
    try:
        state: Any = json.loads(gzip.decompress(data))
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"The saved lexnorm model is damaged: {error}") from None
    if state["version"] != 1:
        check_version(state["version"], FORMAT_VERSION, "lexnorm model")
    if "spelling" not in state:
        return None, state["version"]
    get_generators(state["generators"])
    normalizer = Normalizer(
        tuple(state["langs"]),
        state["generators"],
        Counts.from_json(state["memory"]),
        Ranker(state["spelling"]),
        state["casing"] and Ranker(state["casing"]),
        state["masked_lm"] and MaskedLMReranker(**state["masked_lm"]),
        state["version"],
    )
    if saved := state.get("seq2seq"):
        from ...encoders.checkpoint import load_seq2seq
        from .seq2seq import Seq2SeqGenerator

        checkpoint = load_seq2seq(str(folder / _GENERATOR))
        generator = Seq2SeqGenerator(checkpoint, saved["unit"], device)
        normalizer.generation = Generation(generator, Ranker(saved["ranker"]))
    return normalizer, normalizer.version
