"""Compare a run's predictions and names with those of training, in flat memory."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from ..stats.tables import printable, write_table
from ..text.inputs import TextInput
from .model import Model
from .phrases import PhraseFinder

# Enough to find a name that is in one row of fifty, at a cost that no length changes.
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 300, 500
_FREQUENT = 0.01
_MOST_NAMES, _MOST_LABELS = 10, 30


class Summary:
    """Counts the predictions of a run, and keeps a sample of its texts."""

    def __init__(self) -> None:
        self._rows = self._empty = self._decided_by_name = 0
        self._labels: Counter[str] = Counter()
        self._sample: list[str] = []
        self._random = random.Random(0)

    def add_empty(self) -> None:
        self._empty += 1

    def add(self, text: str, labels: Sequence[str], name_decides: bool) -> None:
        self._rows += 1
        self._labels.update(labels)
        self._decided_by_name += name_decides
        if len(self._sample) < _SAMPLE_ROWS:
            self._sample.append(text[:_SAMPLE_CHARACTERS])
        elif (i := self._random.randrange(self._rows)) < _SAMPLE_ROWS:
            self._sample[i] = text[:_SAMPLE_CHARACTERS]

    def to_text(self, model: Model, finder: PhraseFinder) -> str:
        lines = [f"Predicted {self._rows:,} row(s)."]
        if self._empty:
            lines[0] += f" {self._empty:,} more had no text."
        if self._rows:
            lines.append(self._write_shares(model))
        if self._decided_by_name:
            lines.append(f"A name alone decides {self._decided_by_name:,} row(s).")
        if (knows := _find_vocabulary(model)) and (names := self._count_names(finder)):
            shown = [
                f"{printable(name)} {count / len(self._sample):.0%}"
                for name, count in names
                if not knows(name)
            ]
            if shown:
                lines.append(
                    "Frequent names that are new to the model (a word of each was in fewer "
                    f"than two training texts), by their share of {len(self._sample)} rows:"
                    f"\n  {', '.join(shown[:_MOST_NAMES])}"
                )
        return "\n\n".join(lines)

    def _write_shares(self, model: Model) -> str:
        trained = model.training.get("label_shares") or {}
        now = {x: self._labels[x] / self._rows for x in (*model.labels, *self._labels)}
        columns = {"predicted": now} | ({"in training": trained} if trained else {})
        labels = sorted(now, key=lambda x: -max(now[x], trained.get(x, 0.0)))
        table = write_table(
            ["label", *columns],
            (
                [label, *(f"{x.get(label, 0.0):.1%}" for x in columns.values())]
                for label in labels[:_MOST_LABELS]
            ),
        )
        more = len(labels) - _MOST_LABELS
        return table + f"\n... and {more:,} rarer labels" * (more > 0)

    def _count_names(self, finder: PhraseFinder) -> list[tuple[str, int]]:
        """List the frequent names, the commonest first, each with its rows in the sample."""
        rows: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        found = finder.find([TextInput(text) for text in self._sample])
        for text, phrases in zip(self._sample, found, strict=True):
            rows.update(dict.fromkeys((x.key for x in phrases.names), 1))
            for x in sorted(phrases.names, key=lambda x: x.start - x.end):
                spellings.setdefault(x.key, text[x.start : x.end])
        least = max(2, _FREQUENT * len(self._sample))
        return [(spellings[key], n) for key, n in rows.most_common() if n >= least]


def _find_vocabulary(model: Model) -> Callable[[str], bool] | None:
    """Get the model's check of whether training had a phrase's words, if it has one."""
    component = model.component and model.nlp.get_pipe(model.component)
    attrs = getattr(getattr(component, "model", None), "attrs", {})
    words = getattr(attrs.get("classifier"), "words", None)
    return None if words is None else words.knows
