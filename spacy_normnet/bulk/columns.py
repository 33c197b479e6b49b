"""The columns that `normalize` and `lexnorm apply` add, and the pipelines that fill them."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from ..normnet.settings import Settings
from ..pipeline.loading import DEFAULT_PIPELINE, fingerprint

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


# The normalized text and its slots, for the text and for the second of a pair.
ADDED_COLUMNS = (("normalized_text", "slots"), ("normalized_pair", "pair_slots"))


class AddedColumns(Protocol):
    """Interface of the commands that add columns to a file."""

    @property
    def columns(self) -> Sequence[Sequence[str]]:
        """The names of the added columns: for the text, and for the second of a pair."""

    def load_pipeline(self) -> "Language": ...

    def idle(self, nlp: "Language") -> list[str]:
        """List the components that can be disabled, since no column needs them."""

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        """Compute the cells of the added columns, for each text of a Doc."""

    def fingerprint(self) -> str:
        """Summarize all that the results depend on, to tell whether a run can resume."""


class SlotSettings(Settings):
    """Settings of `normalize`, which adds the normalized text and its slots."""

    columns: ClassVar = ADDED_COLUMNS

    def load_pipeline(self) -> "Language":
        return self.load()[0]

    def idle(self, nlp: "Language") -> list[str]:
        # Lemmas serve only stored docs, and the lemmatizer's cache grows without end.
        return ["lemmatizer"] if self.pipeline == DEFAULT_PIPELINE else []

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        whole = [(doc._.normalized_text, doc._.slots)]
        parts = doc._.normalized_pair if is_pair else whole
        return [[text, slots.to_json()] for text, slots in parts]

    def fingerprint(self) -> str:
        unsaved = dataclasses.replace(self, cache=None)
        return fingerprint(unsaved, self.pipeline, self.model)
