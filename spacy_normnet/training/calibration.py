"""Calibrate a model's confidence on the held-out rows of its trial."""

from typing import NamedTuple

from ..base.metrics import fit_temperatures
from ..textcat.familiarity import Familiarity
from ..textcat.linear import LinearClassifier
from .learners import Learner
from .trials import Trial
from .validation import Validation


class Calibration(NamedTuple):
    """What turns a model's logits into calibrated probabilities.

    unfamiliar_shares (dict[str, float]): The fraction of unfamiliar rows among the held-out
        ones, as "same", and among any unlabelled target rows, as "new".
    """

    temperatures: list[float]
    familiarity: Familiarity | None
    unfamiliar_shares: dict[str, float]


def calibrate_model(
    learner: Learner, model: LinearClassifier, trial: Trial, validation: Validation
) -> Calibration:
    """Measure which similarities are usual, and then fit temperatures on top of that."""
    data, probabilities, shares = trial.data, trial.in_domain, {}
    usual = Familiarity.from_held_out(trial.similarities)
    if usual and validation.is_held_out and model.profile:
        probabilities = usual.soften(
            probabilities, trial.similarities, data.multi_label
        )
        similarities = {"same": trial.similarities}
        if data.unlabelled:
            features = learner.read(model, data.unlabelled).features
            similarities["new"] = model.profile.compare(features)
        shares = {
            part: float(usual.is_unfamiliar(x).mean())
            for part, x in similarities.items()
        }
    else:
        usual = model.profile = None
    temperatures = fit_temperatures(probabilities, data.encode(validation.in_domain))
    return Calibration(temperatures, usual, shares)
