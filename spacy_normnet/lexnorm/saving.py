"""Save and load a predictor: gzipped JSON, and a folder for its generator.

Version 1 has the basic features only, and its untrained model is cross-lingual in English
too. Such a model is saved as version 1 again.
"""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from ..system.versions import check_version
from .data.counts import Counts
from .generators.built_in import get_generators
from .ranking.masked_lm import MaskedLMReranker
from .ranking.predictor import FormPredictor
from .ranking.ranker import Ranker
from .ranking.shipped import make_cross_lingual

FORMAT_VERSION = 2
FILE = "model.json.gz"
_GENERATOR = "seq2seq"


def save(predictor: FormPredictor | None, folder: Path) -> None:
    """Save a predictor. None stands for the shipped one."""
    is_basic = predictor is not None and predictor.is_basic
    state: dict[str, Any] = {"version": 1 if is_basic else FORMAT_VERSION}
    if predictor is not None and predictor.counts.forms:
        reranker = predictor.reranker
        state.update(
            langs=predictor.langs,
            generators=predictor.generators,
            memory=predictor.counts.to_json(),
            spelling=predictor.spelling.text,
            casing=predictor.casing and predictor.casing.text,
            masked_lm=reranker and {"name": reranker.name, "weights": reranker.weights},
        )
        if predictor.second_round is not None:
            generator, ranker = predictor.second_round
            state["seq2seq"] = {"unit": generator.unit, "ranker": ranker.text}
            generator.checkpoint.save(folder / _GENERATOR)
    (folder / FILE).write_bytes(gzip.compress(json.dumps(state).encode(), 6, mtime=0))


def load(folder: Path, langs: tuple[str, ...], device: str) -> FormPredictor | None:
    """Load what `save` was given. `langs` are for an untrained model, which has none."""
    data = (folder / FILE).read_bytes()
    try:
        state: Any = json.loads(gzip.decompress(data))
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"The saved lexnorm model is damaged: {error}") from None
    if not (is_basic := state["version"] == 1):
        check_version(state["version"], FORMAT_VERSION, "lexnorm model")
    if "spelling" not in state:
        return make_cross_lingual(langs) if is_basic else None
    get_generators(state["generators"])
    predictor = FormPredictor(
        tuple(state["langs"]),
        state["generators"],
        Counts.from_json(state["memory"]),
        Ranker(state["spelling"]),
        state["casing"] and Ranker(state["casing"]),
        state["masked_lm"] and MaskedLMReranker(device=device, **state["masked_lm"]),
        is_basic=is_basic,
    )
    if saved := state.get("seq2seq"):
        from .seq2seq.generator import Seq2SeqGenerator
        from .seq2seq.second_round import SecondRound

        generator = Seq2SeqGenerator(str(folder / _GENERATOR), saved["unit"], device)
        predictor.second_round = SecondRound(generator, Ranker(saved["ranker"]))
    return predictor
