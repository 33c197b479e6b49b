"""Logistic regression on fixed features, for one label a row or several."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ...stats.measures import Array

# The logit of a label that no training row has, or lacks.
_NEVER = -20.0


class LinearHead(NamedTuple):
    """A linear layer.

    weights (Array): [features, labels]
    bias (Array): [labels]
    """

    weights: Array
    bias: Array

    def __call__(self, features: Any) -> Array:
        return np.asarray(features @ self.weights + self.bias)

    def scale(self, factor: float) -> "LinearHead":
        return LinearHead(factor * self.weights, factor * self.bias)

    def to_matrix(self) -> Array:
        """Give the stored form: a row for each label, with its bias last."""
        return np.ascontiguousarray(np.vstack(self).T, np.float32)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "LinearHead":
        return cls(np.ascontiguousarray(matrix[:, :-1].T), matrix[:, -1])


def to_probabilities(logits: Array, multi_label: bool) -> Array:
    logits = logits.astype(float)
    return np.asarray(expit(logits) if multi_label else softmax(logits, axis=1))


def balance(gold: Array, weights: Array) -> Array:
    """Reweight rows so that each of their [rows] labels counts the same, however rare."""
    labels = gold.astype(int)
    balanced = weights / np.bincount(labels, weights)[labels]
    return np.asarray(balanced * weights.sum() / balanced.sum())


def fit_head(
    features: Any, gold: Array, weights: Array, labels: int, inverse_penalty: float
) -> LinearHead:
    """Fit a head with balanced labels.

    gold (Array): [rows] indices of labels, or [rows, labels] booleans.
    weights (Array): [rows]
    inverse_penalty (float): scikit-learn's C.
    """
    if gold.ndim == 2:
        heads = [fit_head(features, x, weights, 2, inverse_penalty) for x in gold.T]
        # Each label's logit is that of yes less that of no.
        yes, no = (np.stack([x.to_matrix()[i] for x in heads]) for i in (1, 0))
        return LinearHead.from_matrix(yes - no)
    matrix = np.zeros((labels, features.shape[1] + 1), np.float32)
    matrix[:, -1] = _NEVER
    present = np.unique(gold).astype(int)
    if len(present) == 1:
        matrix[present] = 0
        return LinearHead.from_matrix(matrix)
    # L-BFGS would hold twenty copies of the weights, in double precision.
    model = LogisticRegression(C=inverse_penalty, solver="newton-cg", tol=1e-5)
    with warnings.catch_warnings():
        # In float32 the line search ends at the rounding error, and says so.
        warnings.filterwarnings("ignore", message=".*[Ll]ine [Ss]earch")
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(features, gold, sample_weight=balance(gold, weights))
    fitted = np.column_stack([model.coef_, model.intercept_])
    # For two labels, scikit-learn keeps only their difference.
    matrix[present] = np.vstack([-fitted, fitted]) / 2 if len(fitted) == 1 else fitted
    return LinearHead.from_matrix(matrix)
