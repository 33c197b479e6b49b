"""Save and load a predictor: gzipped JSON, and a folder for its generator."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from ..system.versions import check_version
from . import FORMAT_VERSION
from .data.counts import Counts
from .generators.built_in import get_generators
from .ranking.masked_lm import MaskedLMReranker
from .ranking.predictor import FormPredictor
from .ranking.ranker import Ranker
from .seq2seq.second_round import Generation

FILE = "model.json.gz"
_GENERATOR = "seq2seq"


def save(predictor: FormPredictor | None, version: int, folder: Path) -> None:
    """Save a predictor. None stands for the shipped one of that format version."""
    state: dict[str, Any] = {"version": version}
    if predictor is not None:
        reranker = predictor.reranker
        state.update(
            langs=predictor.langs,
            generators=predictor.generators,
            memory=predictor.counts.to_json(),
            spelling=predictor.spelling.text,
            casing=predictor.casing and predictor.casing.text,
            masked_lm=reranker and {"name": reranker.name, "weights": reranker.weights},
        )
        if predictor.generation is not None:
            generator, ranker = predictor.generation
            state["seq2seq"] = {"unit": generator.unit, "ranker": ranker.text}
            generator.checkpoint.save(folder / _GENERATOR)
    (folder / FILE).write_bytes(gzip.compress(json.dumps(state).encode(), 6, mtime=0))


def load(folder: Path, device: str) -> tuple[FormPredictor | None, int]:
    """Load the predictor and the format version that `save` was given."""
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
    predictor = FormPredictor(
        tuple(state["langs"]),
        state["generators"],
        Counts.from_json(state["memory"]),
        Ranker(state["spelling"]),
        state["casing"] and Ranker(state["casing"]),
        state["masked_lm"] and MaskedLMReranker(**state["masked_lm"]),
        state["version"],
    )
    if saved := state.get("seq2seq"):
        from ..encoders.checkpoint import load_seq2seq
        from .seq2seq.generator import Seq2SeqGenerator

        checkpoint = load_seq2seq(str(folder / _GENERATOR))
        generator = Seq2SeqGenerator(checkpoint, saved["unit"], device)
        predictor.generation = Generation(generator, Ranker(saved["ranker"]))
    return predictor, predictor.version
