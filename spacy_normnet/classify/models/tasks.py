"""The tasks that a learner knows, with the paper's templates and verbalizers."""

from collections.abc import Mapping
from typing import NamedTuple

NOT_ENTAILMENT = "not_entailment"


class Task(NamedTuple):
    """A kind of classification task, with its default template and verbalizer.

    needs (str | None): The field of a `TextInput` that it reads beside the text.
    verbalizer (Mapping): A label that it lacks is its own word.
    is_symmetric (bool): Whether the order of a pair makes no difference.
    """

    needs: str | None
    template: str
    verbalizer: Mapping[str, str]
    is_symmetric: bool = False


TASKS = {
    "text": Task(None, "{text} It is {mask}.", {}),
    "aspect": Task(
        "aspect",
        'The sentiment polarity of the writer toward "{aspect}" is {mask} according to '
        'the statement "{text}".',
        {},
    ),
    "paraphrase": Task(
        "pair",
        'The meaning of the statement "{text}" is {mask} the statement of "{pair}".',
        {"1": "consistent with", "0": "different from"},
        is_symmetric=True,
    ),
    "inference": Task(
        "pair",
        'From the statement "{text}" we deduce that "{pair}" {mask} happen.',
        {
            "entailment": "can",
            "contradiction": "cannot",
            "neutral": "may",
            NOT_ENTAILMENT: "cannot",
        },
    ),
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
