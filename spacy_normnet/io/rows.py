"""Rows and tables, whatever format they came from.

Every reader yields `Row`s inside a `Table`. A few subclasses of `str` and `float` remember
where a cell came from, so that it can be written back as it was. A `Layout` names the
columns of a labelled file, and `LAYOUTS` lists those of well-known data sets.
"""

import logging
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from ..base.inputs import Kind
from .tokens import TaggedSentence

if TYPE_CHECKING:
    from spacy.tokens import Doc


# spaCy's parser holds a whole text in memory, and a batch of them at once.
MAX_CHARACTERS = 100_000
MAX_DEPTH = 100
# spaCy's tokenizer reads a word anew for each symbol that it takes off either end.
MAX_SYMBOLS = 2_000
_PREFIXES = re.compile(r"(?:[A-Z]{1,2}\$|[\W_])*+")
_REVERSED_SUFFIXES = re.compile("(?:[sS]['\u2019]|[\\W_])*+")


class Row(NamedTuple):
    """One record of a file.

    place (str): Where it stands, for messages: "reviews.csv, line 3".
    values (dict[str, Any]): Its cells, by column.
    doc (Doc | None): In a .spacy file, the doc itself.
    tagged (TaggedSentence | None): In a file of BIO columns, the sentence itself.
    """

    place: str
    values: dict[str, Any]
    doc: "Doc | None" = None
    tagged: TaggedSentence | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the cells for a user's code, as plain strings: spaCy refuses subclasses."""
        return {
            key: str(x) if isinstance(x, Verbatim) else x
            for key, x in self.values.items()
        }

    def get(self, name: str) -> Any:
        """Return a cell that `match_column` finds, or None. An empty name finds no cell."""
        column = match_column(self.values, name) if name else None
        return (
            None if column is None else require_value(self.values[column], self.place)
        )


class Table(NamedTuple):
    """An open file.

    columns (list[str] | None): None where each row names its own, as in JSONL.
    schema (Any): What an output of the same format keeps: Parquet's column types, or the
        `Dialect` of CSV and TSV.
    is_whole (bool): Whether the rows hold all of the file, so that it can be rewritten.
    """

    format: str
    columns: list[str] | None
    rows: Iterator[Row]
    schema: Any = None
    is_whole: bool = False


class Verbatim(str):
    """A cell as it stood in a CSV or TSV file, to be written back as it is."""


class Renamed(Verbatim):
    """The name of a column whose heading others share: "Sprint (2)" for a second "Sprint".

    heading (str): What CSV, TSV and Excel get back. Other formats need the distinct name.
    """

    heading: str

    @classmethod
    def of(cls, name: str, heading: str) -> Self:
        column = cls(name)
        column.heading = heading
        return column


class Formula(str):
    """The text of a workbook's formula that no spreadsheet program has computed."""


class FloatCell(float):
    """A cell of an added column that holds only numbers, which Parquet stores as such."""


def fold(name: str) -> str:
    """Return the form in which column names are compared."""
    return name.strip().casefold()


def heading_of(column: str) -> str:
    """Return the heading that a column had in its file."""
    return column.heading if isinstance(column, Renamed) else column


def match_column(columns: Collection[str], name: str) -> str | None:
    """Find a column by its exact name, else ignoring case and surrounding spaces."""
    if name in columns:
        return name
    return next((column for column in columns if fold(column) == fold(name)), None)


def require_column(row: Row, name: str, flag: str = "--column") -> str:
    """Return a column's name as the row spells it, or refuse a row without that column.

    flag (str): The flag with which the user can name another column.
    """
    if (column := match_column(row.values, name)) is None:
        raise ValueError(
            f"{row.place}: there is no column '{name}' (found: "
            f"{show_columns(row.values)}). Name the column to use with {flag}."
        )
    return column


def require_value(cell: Any, place: str) -> Any:
    """Return a cell that is about to be used, or refuse it if it is an uncomputed formula."""
    if isinstance(cell, Formula):
        raise ValueError(
            f"{place}: a formula has no saved value. Open the file in a spreadsheet "
            "program, and save it again."
        )
    return cell


def show_columns(columns: Iterable[str]) -> str:
    """List the first names, quoted and cut short, for a message."""
    return ", ".join(repr(column[:40]) for column in list(columns)[:12]) or "none"


def report_left_out(places_by_reason: Mapping[str, Sequence[str]]) -> None:
    """Log how many rows were left out for each reason, and where the first ones are."""
    for reason, places in places_by_reason.items():
        shown = "; ".join(places[:3]) + "; ..." * (len(places) > 3)
        message = "%d row(s) with %s are left out: %s"
        logging.getLogger(__name__).warning(message, len(places), reason, shown)


def check_text(cell: object, subject: str) -> None:
    """Refuse a cell that is neither null nor a string that can be encoded."""
    if not isinstance(cell, str | None):
        raise ValueError(f"{subject} must be a string, but it is {cell!r:.40}.")
    if half := re.search("[\ud800-\udfff]", cell or ""):
        raise ValueError(
            f"{subject} has half of a surrogate pair at character {half.start()}, as when "
            "an emoji is cut in two. Remove it."
        )


def check_size(texts: Sequence[str | None], place: str) -> None:
    """Refuse texts that would take too much memory, or stall spaCy's tokenizer."""
    if (size := sum(len(text or "") for text in texts)) > MAX_CHARACTERS:
        raise ValueError(
            f"{place}: the text has {size:,} characters, and the limit is "
            f"{MAX_CHARACTERS:,}. Split it, for instance at paragraphs."
        )
    words = [x for text in texts for x in (text or "").split() if len(x) > 100]
    if sum(len(word) * _count_passes(word) for word in words) > MAX_SYMBOLS**2:
        raise ValueError(
            f"{place}: {max(words, key=len)[:20]!r}... has too many symbols without a "
            f"space; the limit is {MAX_SYMBOLS:,} in a row. Shorten it, or add spaces."
        )


def _count_passes(word: str) -> int:
    """Estimate how many times spaCy's tokenizer scans a word."""
    inner = _REVERSED_SUFFIXES.sub("", _PREFIXES.sub("", word, 1)[::-1], 1)
    # The tokenizer's pattern for URLs also starts anew at each colon, but is quicker.
    return len(word) - len(inner) + inner.count(":") // 10


class Layout(NamedTuple):
    """The column names of a labelled file, and its allowed labels; None allows any.

    label (str): Empty if the file has no labels.
    is_score (bool): Whether the label is a number to predict.
    flags (tuple[str, ...]): Columns that each say whether the label of that name applies.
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
        """Return a layout with this one's text columns and the other's label columns."""
        return other._replace(
            text=self.text, pair=self.pair, aspect=self.aspect, doubles_quotes=False
        )

    def fits(self, columns: Iterable[str]) -> bool:
        """Check whether all columns of this layout are among the given ones."""
        return set(map(fold, columns)).issuperset(map(fold, self.columns))


_BINARY = ("0", "1")
_POLARITIES = ("negative", "neutral", "positive")
_INFERENCE = ("contradiction", "entailment", "neutral")
IRONY: tuple[str, ...] = ("sarcasm", "irony", "satire", "understatement")
IRONY += ("overstatement", "rhetorical_question")

# The first layout that fits a file is taken.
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


def read_objects(data: Any) -> Iterator[Row]:
    """Yield the rows of dicts, a DataFrame or a Dataset, with plain Python values.

    The numbers of a `datasets.ClassLabel` become its names.
    """
    names = {}
    if hasattr(type(data), "itertuples"):
        data = data.to_dict("records")
    elif hasattr(type(data), "features"):
        for column, feature in (data.features or {}).items():
            if hasattr(classes := getattr(feature, "feature", feature), "int2str"):
                names[column] = classes.names
        data = data.with_format(None)
    for number, item in enumerate(data, 1):
        if not isinstance(item, Mapping):
            raise TypeError(
                f"Row {number} is {item!r:.40}. Give dicts with a 'text' and a 'label', "
                "a DataFrame, or one split of a Dataset."
            )
        values = {str(column): _plain(cell) for column, cell in item.items()}
        yield name_classes(Row(f"row {number}", values), names)


def name_classes(row: Row, names: Mapping[str, Sequence[str]]) -> Row:
    """Replace the numbers in the columns of a ClassLabel by their names. -1 is no label."""

    def convert(cell: Any, classes: Sequence[str]) -> Any:
        if isinstance(cell, list):
            return [convert(x, classes) for x in cell]
        return classes[cell] if cell in range(len(classes)) else None

    named = {x: convert(row.values[x], y) for x, y in names.items() if x in row.values}
    return row._replace(values=row.values | named)


def _plain(cell: Any) -> Any:
    """Convert numpy's values to Python's, and pandas' missing values to None."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    is_nan = isinstance(cell, float) and cell != cell
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell
