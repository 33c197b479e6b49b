"""What a command that adds columns to each row of a file must say."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


class Annotation(Protocol):
    @property
    def columns(self) -> Sequence[Sequence[str]]:
        """The names of the added columns: for the text, and for the second of a pair."""

    def load_pipeline(self) -> "Language": ...

    def idle(self, nlp: "Language") -> list[str]:
        """The components that the columns do not need."""

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        """The cells of the added columns, for each text."""

    def fingerprint(self) -> str:
        """Differs between two runs if their results may."""
