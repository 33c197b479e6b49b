"""`normalize`: add the normalized text and its slots to each row."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any

from ..formats.delimited import note_guards
from ..formats.rows import Row
from ..normnet.settings import Settings
from ..pipeline.loading import (
    DEFAULT_PIPELINE,
    find_component,
    fingerprint,
    load_saved,
    read_language,
)
from .annotator import is_null

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

# The normalized text and its slots, for the text and for the second of a pair.
ADDED_COLUMNS = (("normalized_text", "slots"), ("normalized_pair", "pair_slots"))


@dataclasses.dataclass(frozen=True)
class SlotSettings(Settings):
    """The `Annotator` of `normalize`.

    names (bool): Use `normnet_names` in place of `normnet`. A saved one needs no flag.
    """

    names: bool = False

    def name_columns(self, is_pair: bool) -> list[str]:
        return list(chain(*ADDED_COLUMNS[: 1 + is_pair]))

    def check_texts(self, texts: Sequence[str]) -> None:
        from ..pipeline.language import check_language

        with suppress(OSError):  # On a cluster, only the workers may have the pipeline.
            check_language(texts, read_language(self.pipeline), "The input")

    def load_pipeline(self) -> "Language":
        saved = find_component(self.pipeline, "normnet_names")[0]
        if not (self.names or saved):
            return self.load()[0]
        for field in dataclasses.fields(Settings):
            if field.name != "pipeline" and getattr(self, field.name) is not None:
                raise ValueError(
                    "Names and values are replaced without a masked LM. Leave out "
                    f"--{field.name}."
                )
        if other := find_component(self.pipeline, "normnet")[0]:
            raise ValueError(
                f"'{self.pipeline}' has the component '{other}', which makes slots of its "
                "own. For names and values, give a --pipeline without it."
            )
        nlp = load_saved(self.pipeline)
        if saved:
            nlp.enable_pipe(saved)
        else:
            nlp.add_pipe("normnet_names")
        return nlp

    def wanted_device(self) -> str:
        return "cpu" if self.names else super().wanted_device()

    def describe(
        self, nlp: "Language", docs: Iterable["Doc"], is_pair: bool
    ) -> Iterator[list[list[Any]]]:
        # Lemmas serve only stored docs, and the lemmatizer's cache grows without end.
        idle = ["lemmatizer"] if self.pipeline == DEFAULT_PIPELINE else []
        for doc in nlp.pipe(docs, disable=idle):
            whole = [(doc._.normalized_text, doc._.slots)]
            parts = doc._.normalized_pair if is_pair else whole
            yield [[text, slots.to_json()] for text, slots in parts]

    def make_cells(
        self, row: Row, columns: Sequence[str], description: Any
    ) -> list[Any]:
        cells, notes = [], note_guards(row.values)
        for column, (text, slots) in zip(columns, description, strict=True):
            cells.append(None if is_null(row, column) else text)
            cells.append({**slots, "column": column, **notes})
            notes = {}  # Once is enough for a pair.
        return cells

    def fingerprint(self) -> str:
        unsaved = dataclasses.replace(self, cache=None)
        return fingerprint(unsaved, self.pipeline, self.model)
