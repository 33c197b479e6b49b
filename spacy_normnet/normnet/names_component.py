"""The `normnet_names` component: typed slots for names and values, with no masked LM."""

from collections.abc import Collection, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..phrases.names import Names
from ..phrases.rules import replace_chunk
from ..pipeline.pipe import BasePipe, read_cfg, write_cfg
from ..pipeline.protection import Protection
from .extensions import ASSIGNS, register_slots
from .finder import Finder
from .replacer import Replacer

FORMAT_VERSION = 1


@Language.factory(
    "normnet_names",
    default_config={
        "types": None,
        "slot_format": "{type}_{number}",
        "truecase": True,
        "protected_phrases": [],
        "protected_spans_key": "protected",
    },
    assigns=ASSIGNS,
)
def make_normnet_names(
    nlp: Language,
    name: str,
    types: list[str] | None,
    slot_format: str,
    truecase: bool,
    protected_phrases: list[str],
    protected_spans_key: str,
) -> "NormNetNames":
    finder = Finder(nlp, Names(values=True, types=types), truecase)
    protection = Protection(protected_phrases, protected_spans_key)
    return NormNetNames(name, finder, Replacer(replace_chunk, slot_format, protection))


class NormNetNames(BasePipe):
    """Replaces every name and value with a slot.

    Create it with `nlp.add_pipe("normnet_names")`; the constructor is internal.
    """

    def __init__(self, name: str, finder: Finder, replacer: Replacer) -> None:
        register_slots()
        self.name = name
        self.get_spans = finder.get_spans
        self._find = finder
        self._replacer = replacer

    def _annotate(self, docs: Sequence[Doc]) -> None:
        for found in self._find(docs, self):
            # The score and the threshold of `ConstantScorer.v1`.
            self._replacer.store(found, [1.0] * len(found.scored), 0.0)

    def _save(self, folder: Path, exclude: Collection[str]) -> None:
        write_cfg(folder, FORMAT_VERSION)

    def _load(self, folder: Path, exclude: Collection[str]) -> None:
        read_cfg(folder, FORMAT_VERSION, "normnet_names component")
