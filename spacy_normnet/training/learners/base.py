"""What `train` needs of a learner."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...classify.models.protocol import Classifier
from ...stats.measures import Array
from ...text.inputs import TextInput
from ..lesson import Lesson


class Settings(NamedTuple):
    """What a learner is made from.

    task (str): "text", "aspect", or "inference" for any pair.
    encoder, steps: What the user asked for, if anything.
    folder (Path): Where it may keep its work for a later run.
    """

    task: str
    is_english: bool
    encoder: str | None
    steps: int | None
    folder: Path


class Learner(ABC):
    """Fits classifiers to lessons.

    factory (str): The component that holds its classifiers.
    is_cheap (bool): Whether a fit takes seconds, so that every way of hiding can be tried,
        on several folds.
    encoder, steps: What it uses, for the report.
    """

    factory: str
    is_cheap = True
    encoder: str | None = None
    steps: int | None = None

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def prepare(self, lesson: Lesson) -> None:
        """Choose what all later fits share, given the whole data."""

    @abstractmethod
    def fit(self, lesson: Lesson) -> Classifier: ...

    def adapts(self, lesson: Lesson) -> bool:
        """Check whether `fit` would make use of a lesson's unlabelled rows."""
        return False

    def predict(self, model: Classifier, items: Sequence[TextInput]) -> Array:
        """Give the [items, labels] probabilities of a model from `fit`."""
        return np.array(model.predict(items))

    def model_config(self, model: Classifier) -> dict[str, Any]:
        """Give the component's `model` settings for a model from `fit`."""
        return {"task": self.settings.task}
