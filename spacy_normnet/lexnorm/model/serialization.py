"""Save and load a normalizer as gzipped JSON, and load the shipped cross-lingual one."""

import gzip
import json
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from ...versions import check_version
from .counts import Counts
from .generators import DEFAULT_GENERATORS, get_generators
from .mlm_reranker import MaskedLMReranker
from .normalizer import Normalizer
from .ranker import Ranker

FORMAT_VERSION = 1

CROSS_LINGUAL_FILE = Path(__file__).with_name("cross_lingual.txt.gz")
# It has not seen the language, so it changes a word only at odds of four to one.
_CROSS_LINGUAL_BOLDNESS = 0.2


def to_bytes(normalizer: Normalizer | None) -> bytes:
    """Serialize a normalizer. None stands for an untrained one, with the shipped ranker."""
    state: dict[str, Any] = {"version": FORMAT_VERSION}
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
    return gzip.compress(json.dumps(state).encode(), 6, mtime=0)


def from_bytes(data: bytes) -> Normalizer | None:
    try:
        state: Any = json.loads(gzip.decompress(data))
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"The saved lexnorm model is damaged: {error}") from None
    check_version(state["version"], FORMAT_VERSION, "lexnorm model")
    if "spelling" not in state:
        return None
    get_generators(state["generators"])
    return Normalizer(
        tuple(state["langs"]),
        state["generators"],
        Counts.from_json(state["memory"]),
        Ranker(state["spelling"]),
        state["casing"] and Ranker(state["casing"]),
        state["masked_lm"] and MaskedLMReranker(**state["masked_lm"]),
    )


def make_cross_lingual(
    langs: tuple[str, ...], ranker: Ranker | None = None
) -> Normalizer:
    """Build an untrained normalizer on the given ranker, or else the shipped one."""
    spelling = ranker or _shipped()
    normalizer = Normalizer(langs, DEFAULT_GENERATORS, Counts({}, {}, {}), spelling)
    normalizer.boldness = _CROSS_LINGUAL_BOLDNESS
    return normalizer


@cache
def _shipped() -> Ranker:
    return Ranker(gzip.decompress(CROSS_LINGUAL_FILE.read_bytes()).decode())
