"""What the classifier component needs of the model behind it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ...text.inputs import TextInput
from .tasks import Task


class Classifier(Protocol):
    """A model that gives each label of an input a probability.

    kind (str): Stored with the component, so it must outlast a renaming of the class.
    labels (tuple[str, ...]): Empty until the model is initialized.
    multi_label (bool): Whether an input has any number of labels, each from a
        probability of 0.5 on. Else it has one, and the probabilities sum to 1.
    """

    kind: str
    task: Task
    labels: tuple[str, ...]
    multi_label: bool

    def initialize(self, labels: Sequence[str], folder: Path | None = None) -> None:
        """Start untrained or, given a folder, from what `save` wrote."""

    def predict(self, items: Sequence[TextInput]) -> list[list[float]]:
        """Predict each item's probability of each label."""

    def save(self, folder: Path) -> None:
        """Write all that `initialize` needs, without pickles."""
