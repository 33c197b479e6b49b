"""The learners of `train`, which fit a classifier to training data.

To add one, write a subclass of `Learner` in a file of this folder, and name it in
`LEARNERS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from ...base.inputs import TextInput
from ...base.metrics import Array, fit_temperatures, to_indicators
from ...io.examples import LabelledRow
from ...textcat.correction import Correction
from ...textcat.familiarity import Profile
from ...textcat.linear import LinearClassifier, Reading, to_probabilities
from ..data import TrainingData
from ..validation import Fold

# Each is imported on first use, since two of them load torch.
LEARNERS = {
    "embeddings": "EmbeddingLearner",
    "linear": "LinearLearner",
    "transformer": "TransformerLearner",
}
# The task for each kind of input.
TASKS = {"text": "text", "pair": "inference", "aspect": "aspect"}


class LearnerSettings(NamedTuple):
    """What a learner is made from.

    task (str): "text", "aspect", or "inference" for any pair.
    is_english (bool): Whether an English encoder can read the data.
    encoder (str | None), steps (int | None): The user's options, if any.
    folder (Path): Where the learner may cache its work for a later run.
    is_folder_kept (bool): Whether a later run can find that folder.
    """

    task: str
    is_english: bool
    encoder: str | None
    steps: int | None
    folder: Path
    is_folder_kept: bool = True


class Hyperparameters(NamedTuple):
    """The settings of the linear heads that are chosen on held-out rows.

    c_multiplier (float): Multiplies each head's C, so a larger one is a weaker penalty.
    word_weight (float): Multiplies the logits of the head on words.
    """

    c_multiplier: float = 1.0
    word_weight: float = 1.0


class Learner(ABC):
    """Fits classifiers of one kind.

    factory (str): The spaCy component that holds its classifiers.
    encoder (str | None), steps (int | None): What it uses, for the report.
    most_rows (int | None): The trials and the heads need only so many source rows.
    """

    factory: str
    encoder: str | None = None
    steps: int | None = None
    most_rows: int | None = None

    def __init__(self, settings: LearnerSettings) -> None:
        self.settings = settings
        self.hyperparameters = Hyperparameters()
        self._temperatures: list[float] | None = None

    @abstractmethod
    def prepare(self, data: TrainingData) -> None:
        """Choose the settings that all later fits share, given the whole data."""

    @abstractmethod
    def fit_heads(self, data: TrainingData) -> LinearClassifier:
        """Return a classifier whose heads are fitted to the data, or to one fold of it."""

    def fit(self, data: TrainingData) -> LinearClassifier:
        """Fit the heads, correct them by any labelled target rows, and add a profile."""
        data = data.thinned(self.most_rows)
        model, source = self.fit_heads(data), len(data.source)
        gold = to_indicators(data.gold, range(len(data.labels)))
        if taught := data.items[source:]:
            reading = self.read(model, [*taught, *data.unlabelled])
            correction = Correction(reading, data.multi_label, self._temperatures)
            correction.fit(range(len(taught)), gold[source:])
            model.add_heads(*correction.to_heads())
        distinct = [*{x.key: i for i, x in enumerate(data.items)}.values()]
        reading = self.read(model, [data.items[i] for i in distinct])
        model.profile = Profile.from_rows(reading.features, gold[distinct])
        return model

    def _calibrate(self, data: TrainingData, held_out: Sequence[LabelledRow]) -> None:
        """Measure how sure the heads may be, if there are target labels to weigh against them.

        data (TrainingData): Without the held-out rows.
        """
        if len(data.labelled) > len(data.source) and held_out:
            model = self.fit_heads(replace(data.thinned(self.most_rows), target=()))
            probabilities = self.predict(model, [x.item for x in held_out])
            self._temperatures = fit_temperatures(probabilities, data.encode(held_out))

    def tune(self, data: TrainingData) -> Fold | None:
        """Do any slow training that later fits build on, once the masking strategy is chosen.

        RETURNS (Fold | None): If there was any, a fold whose held-out rows it has not seen.
        """
        return None

    def adapts(self, data: TrainingData) -> bool:
        """Check whether `fit` would make use of the unlabelled target rows."""
        return False

    def read(self, model: LinearClassifier, items: Sequence[TextInput]) -> Reading:
        """Return the features and logits that a model from `fit` computes for inputs."""
        return model.read(items)

    def predict(self, model: LinearClassifier, items: Sequence[TextInput]) -> Array:
        """Return the [items, labels] probabilities of a model from `fit`, uncalibrated."""
        return to_probabilities(self.read(model, items).logits, model.multi_label)

    def model_config(self) -> dict[str, Any]:
        """Return the component's `model` settings for the models from `fit`."""
        return {"task": self.settings.task}


def choose_learner(name: str | None, encoder: str | None, steps: int | None) -> str:
    """Return the name of the learner that the options ask for, or refuse them."""
    if (name := name or "transformer") not in LEARNERS:
        raise ValueError(
            f"Unknown learner {name!r}. Use one of: {', '.join(LEARNERS)}."
        )
    if name == "linear" and (encoder is not None or steps is not None):
        raise ValueError("--learner linear takes neither --encoder nor --steps.")
    if name == "embeddings" and steps is not None:
        raise ValueError("--steps is for --learner transformer.")
    if steps is not None and steps < 1:
        raise ValueError(f"steps must be positive, but it is {steps}.")
    return name


def make_learner(name: str, settings: LearnerSettings) -> Learner:
    """Import and build one of `LEARNERS`."""
    module = import_module(f".{name}", __name__)
    learner: Learner = getattr(module, LEARNERS[name])(settings)
    return learner
