"""The tasks that a classifier knows."""

from collections.abc import Mapping
from typing import NamedTuple

NOT_ENTAILMENT = "not_entailment"


class Task(NamedTuple):
    """A kind of classification task.

    needs (str | None): The field of a `TextInput` that it reads beside the text.
    is_symmetric (bool): Whether the order of a pair makes no difference.
    """

    name: str
    needs: str | None
    is_symmetric: bool = False


TASKS = {
    task.name: task
    for task in (
        Task("text", None),
        Task("aspect", "aspect"),
        Task("paraphrase", "pair", is_symmetric=True),
        Task("inference", "pair"),
    )
}


def get_task(name: str) -> Task:
    if name not in TASKS:
        raise ValueError(f"Unknown task '{name}'. Use one of: {', '.join(TASKS)}.")
    return TASKS[name]


def to_two_way(cats: Mapping[str, float]) -> dict[str, float]:
    """Merge MNLI's neutral and contradiction into RTE's not_entailment."""
    merged: dict[str, float] = {}
    for label, value in cats.items():
        label = NOT_ENTAILMENT if label in ("neutral", "contradiction") else label
        merged[label] = merged.get(label, 0.0) + value
    return merged
