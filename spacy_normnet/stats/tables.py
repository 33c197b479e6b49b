"""Write scores for a terminal: in points, with their intervals, and as tables."""

from collections.abc import Iterable, Sequence

import wasabi

from .measures import Interval, LabelScores


def write_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lay out a table, with its first column to the left and the others to the right."""
    table = wasabi.table(
        [[printable(str(cell)) for cell in row] for row in rows],
        header=list(header),
        divider=True,
        aligns=["r" if i else "l" for i in range(len(header))],
        max_col=80,
        spacing=2,
    )
    return "\n".join(line.rstrip() for line in table.strip("\n").split("\n"))


def write_label_table(scores: Iterable[LabelScores]) -> str:
    """Lay out each label's precision, recall, F1 and support."""
    return write_table(
        ["label", "precision", "recall", "F1", "support"],
        (
            [x.label, *map(points, (x.precision, x.recall, x.f1)), f"{x.support:,}"]
            for x in scores
        ),
    )


def points(figure: float | Interval, *, signed: bool = False) -> str:
    """Write a share in points: "71.2", or "+1.3 (-0.4 to +3.0)" for a gain's interval."""
    if isinstance(figure, Interval):
        return "{} ({} to {})".format(*(points(x, signed=signed) for x in figure))
    return f"{100 * figure:{'+' * signed}z.1f}"


def printable(text: str) -> str:
    """Spell out the characters that a terminal would act on, or could not show."""
    return "".join(x if x.isprintable() else ascii(x)[1:-1] for x in text)
