"""Temperature scaling, so that a confidence of 0.8 is right four times in five.

Each answer has its own temperature: each label or, with several labels a row, each
label's no and yes. A rare label is often predicted too readily, which one temperature for
all could not mend. No prediction changes.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .measures import Array

# The priors' standard deviations, of the common log temperature and of each answer's own.
_COMMON, _OWN = 1.0, 0.5
_TINY = 1e-15


def fit_temperatures(probabilities: Array, gold: Array) -> list[float]:
    """Fit the temperatures to [rows, labels] predictions of held-out rows."""
    logits, answers = _to_choices(probabilities, gold.ndim == 2)
    count = probabilities.shape[1] * gold.ndim
    true = np.arange(len(logits)), gold.ravel().astype(int)
    precisions = np.append(np.full(count, _OWN**-2), _COMMON**-2)

    def loss(logs: Array) -> tuple[float, Array]:
        scaled = logits / np.exp(logs[answers] + logs[-1])[:, None]
        chances = log_softmax(scaled, axis=1)
        slopes = scaled[true] - (np.exp(chances) * scaled).sum(1)
        gradient = np.append(np.bincount(answers, slopes, count), slopes.sum())
        prior = precisions @ logs**2 / 2
        return prior - chances[true].sum(), gradient + precisions * logs

    bounds = [(-4, 4)] * (count + 1)
    logs = minimize(loss, np.zeros(count + 1), jac=True, bounds=bounds).x
    return list(np.exp(logs[:-1] + logs[-1]).tolist())


def calibrate(
    probabilities: Array, temperatures: list[float], multi_label: bool
) -> Array:
    """Apply temperatures to [rows, labels] probabilities."""
    logits, answers = _to_choices(probabilities, multi_label)
    scaled = np.exp(log_softmax(logits / np.take(temperatures, answers)[:, None], 1))
    return np.asarray(scaled[:, 1] if multi_label else scaled).reshape(
        probabilities.shape
    )


def _to_choices(probabilities: Array, multi_label: bool) -> tuple[Array, Array]:
    """Give the logits of each choice that is made, and the number of its answer."""
    if not multi_label:
        return np.log(probabilities + _TINY), probabilities.argmax(1)
    choices = np.column_stack([1 - probabilities.ravel(), probabilities.ravel()])
    labels = np.tile(np.arange(probabilities.shape[1]), len(probabilities))
    return np.log(choices + _TINY), 2 * labels + choices.argmax(1)
