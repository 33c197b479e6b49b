"""The column names and labels of public data sets."""

from collections.abc import Iterable
from typing import NamedTuple

from ..text.inputs import Kind
from .rows import fold


class Layout(NamedTuple):
    """The column names of a labelled file, and its allowed labels; None allows any.

    label (str): Empty if the file has no labels.
    is_score (bool): Whether the label is a number to predict.
    flags (tuple[str, ...]): Columns that each say whether the label of their name holds.
    doubles_quotes (bool): Whether its texts were quoted for CSV twice.
    """

    text: str
    label: str
    pair: str | None = None
    aspect: str | None = None
    labels: tuple[str, ...] | None = None
    is_score: bool = False
    flags: tuple[str, ...] = ()
    doubles_quotes: bool = False

    @property
    def columns(self) -> list[str]:
        return [
            x for x in (self.text, self.label, self.pair, self.aspect, *self.flags) if x
        ]

    @property
    def kind(self) -> Kind:
        return "pair" if self.pair else "aspect" if self.aspect else "text"

    def with_labels_of(self, other: "Layout") -> "Layout":
        return other._replace(
            text=self.text, pair=self.pair, aspect=self.aspect, doubles_quotes=False
        )

    def fits(self, columns: Iterable[str]) -> bool:
        return set(map(fold, columns)).issuperset(map(fold, self.columns))


_BINARY = ("0", "1")
_POLARITIES = ("negative", "neutral", "positive")
_INFERENCE = ("contradiction", "entailment", "neutral")
IRONY: tuple[str, ...] = ("sarcasm", "irony", "satire", "understatement")
IRONY += ("overstatement", "rhetorical_question")

# The first that fits is taken.
LAYOUTS = [
    # SemEval, MAMS, ARTS
    Layout("sentence", "polarity", aspect="term", labels=_POLARITIES),
    Layout("#1 String", "Quality", "#2 String", labels=_BINARY),  # MRPC
    Layout("question1", "is_duplicate", "question2", labels=_BINARY),  # QQP
    Layout(
        "sentence1", "is_duplicate", "sentence2", labels=_BINARY, doubles_quotes=True
    ),
    Layout("sentence1", "gold_label", "sentence2", labels=_INFERENCE),  # MNLI
    Layout("sentence1", "label", "sentence2"),  # RTE
    Layout("premise", "label", "hypothesis"),
    Layout("text_a", "label", "text_b"),
    Layout("text", "label", pair="pair"),
    Layout("text", "label", aspect="aspect"),
    Layout("text", "label"),
    Layout("sentence", "label"),
    Layout("MWE", "Label", "Target", labels=_BINARY),  # SemEval-2022: idiomaticity
    Layout("Sentence", "Labels"),  # PreTENS
    Layout("Sentence", "Score", is_score=True),
    Layout("Sentence", "Scores", is_score=True),
    Layout("tweet", "sarcastic"),  # iSarcasmEval
    Layout("text", "sarcastic"),
    Layout("text", IRONY[0], flags=IRONY),
    Layout("text_0", "sarcastic_id", "text_1"),
    Layout("text", "cats"),  # spaCy
]
