"""Classification scores, also for a three-way inference model on two-way data."""

from collections.abc import Sequence
from typing import Any

from spacy.scorer import Scorer
from spacy.training import Example

from .models.tasks import NOT_ENTAILMENT, to_two_way


def score_cats(examples: Sequence[Example], labels: Sequence[str]) -> dict[str, Any]:
    """Compute spaCy's text categorizer scores, and `cats_accuracy`.

    labels (Sequence[str]): The model's. A true label that it lacks counts as an error.
    """
    known = {*labels}
    for example in examples:
        known.update(label for label, value in example.reference.cats.items() if value)
    convert = to_two_way if NOT_ENTAILMENT in known else dict
    scores = Scorer.score_cats(
        examples,
        "cats",
        getter=lambda doc, attribute: convert(doc.cats),
        labels=sorted(convert(dict.fromkeys(known, 0.0))),
        multi_label=False,
    )
    # With one true and one predicted label, micro-averaged recall is accuracy.
    return {**scores, "cats_accuracy": scores["cats_micro_r"]}
