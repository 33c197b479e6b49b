"""Compare a run of `predict` with the training data, in memory that does not grow."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..base.inputs import TextInput, fold_text
from ..base.metrics import printable, write_table
from .model import LoadedClassifier
from .reasons import PartFinder

FORMAT_VERSION = 1

# Why a row has no prediction.
BLANK, DOUBTFUL, FOREIGN = "blank", "doubtful", "foreign"
# Names are looked for in only so many characters of each text, to bound the cost.
_CHARACTERS = 500
# A name is frequent if this fraction of the rows has it.
_FREQUENT = 0.02
_MOST_NAMES, _MOST_LABELS = 10, 30


class Summary:
    """The counts of a run, which `RowPredictor` keeps up to date.

    sample (Sequence[str]): Some of the run's texts, in which to look for new names.
    rows (int): How many rows have a prediction.
    skipped (Counter[str]): How many have none, for each reason.
    unfamiliar (Counter[bool | None]): How many rows the model found unfamiliar, and how
        many it did not. None counts those of a model that cannot tell.
    """

    def __init__(self, sample: Sequence[str]) -> None:
        self.rows = self.decided_by_name = 0
        self.labels, self.skipped = Counter[str](), Counter[str]()
        self.unfamiliar = Counter[bool | None]()
        self._sample = [text[:_CHARACTERS] for text in sample if text.strip()]

    def to_json(self, model: LoadedClassifier) -> dict[str, Any]:
        """Return the counts, and the run's shares beside training's. An unknown one is None."""
        usual = model.training.get("unfamiliar_shares") or {}
        judged = self.unfamiliar[True] + self.unfamiliar[False]
        labels = (*model.labels, *self.labels)
        return {
            "version": FORMAT_VERSION,
            "predicted": self.rows,
            **{reason: self.skipped[reason] for reason in (DOUBTFUL, BLANK, FOREIGN)},
            "unfamiliar_share": self.unfamiliar[True] / judged if judged else None,
            "unfamiliar_share_in_training": usual.get("same"),
            "unfamiliar_share_in_new": usual.get("new"),
            "label_shares": {x: self.labels[x] / (self.rows or 1) for x in labels},
            "label_shares_in_training": model.training.get("label_shares"),
        }

    def to_text(self, model: LoadedClassifier, finder: PartFinder) -> str:
        """Write the counts, the label distribution and the names that the model lacks."""
        found, lines = self.to_json(model), [f"Predicted {self.rows:,} row(s)."]
        if doubtful := self.skipped[DOUBTFUL]:
            lines[0] += f" {doubtful:,} more were under the least confidence."
        if blank := self.skipped[BLANK]:
            lines[0] += f" {blank:,} more had no text."
        if self.rows:
            lines.append(_write_shares(found))
        if found["unfamiliar_share"] is not None:
            lines.append(_write_unfamiliar(found))
        if self.decided_by_name:
            lines.append(f"A name alone decides {self.decided_by_name:,} row(s).")
        can_tell = len(self._sample) > 1 and model.is_new("") is not None
        if can_tell and (names := self._list_names(model, finder)):
            lines.append(
                "Frequent names that training lacked, or had in only one context, with "
                f"their frequency in {len(self._sample)} rows:\n  {', '.join(names[:_MOST_NAMES])}"
            )
        return "\n\n".join(lines)

    def _list_names(self, model: LoadedClassifier, finder: PartFinder) -> list[str]:
        """List the frequent new names, the commonest first. A hashtag counts as its word."""
        rows: Counter[str] = Counter()
        spellings: dict[str, str] = {}
        found = finder.find([TextInput(text) for text in self._sample])
        for text, phrases in zip(self._sample, found, strict=True):
            names = (text[x.start : x.end].lstrip("#") for x in phrases.names)
            own = {fold_text(name): name for name in names}
            rows.update(own.keys())
            spellings = own | spellings
        size = len(self._sample)
        return [
            f"{printable(spellings[key])} {count / size:.0%}"
            for key, count in rows.most_common()
            if count >= max(2, _FREQUENT * size) and model.is_new(spellings[key])
        ]


def _write_shares(found: Mapping[str, Any]) -> str:
    """Tabulate how often each label was predicted, and how often training had it."""
    now, trained = found["label_shares"], found["label_shares_in_training"] or {}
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


def _write_unfamiliar(found: Mapping[str, Any]) -> str:
    """Say how many rows are unlike the training data, and how many usually are."""
    sources = {"training": "held-out training rows", "new": "the --new rows"}
    usual = [
        f"{share:.1%} of {name}"
        for key, name in sources.items()
        if (share := found[f"unfamiliar_share_in_{key}"]) is not None
    ]
    beside = f", against {' and '.join(usual)}" * bool(usual)
    return f"Unlike the training data: {found['unfamiliar_share']:.1%} of the rows{beside}."
