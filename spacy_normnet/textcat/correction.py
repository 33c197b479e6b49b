"""Correct a classifier by a few labels of new rows, and choose the rows to label.

The correction is a Gaussian process that is added to the model's logits, and fitted by
Laplace's approximation. Its kernel is linear, so it folds into the model's heads. For two
rows with centred vectors v and word features x, the kernel is

    k = 1 + 2 v . v' + 5 P v . P v' + 2 x . x'

where P projects on the 64 directions in which the new rows vary most. A label therefore
tells most about the differences that are common in the new text.
"""

from collections.abc import Collection, Sequence
from statistics import geometric_mean

import numpy as np
from scipy.linalg import eigh, solve
from scipy.optimize import minimize
from scipy.special import logsumexp

from ..base.metrics import Array
from .linear import LinearHead, Reading, to_probabilities

_CONSTANT, _VECTORS, _MAIN_DIRECTIONS, _WORDS = 1.0, 2.0, 5.0, 2.0
_DIRECTIONS = 64
# The time of a fit is cubic in its rows, so only the last so many are used.
_MOST_ROWS = 1000
# Rows are chosen among at least so many of the least certain ones.
_CANDIDATES = 500
# One label tells as much as a look at the row's logit through noise of this variance.
_NOISE = 3.0
# A label that the model lacks starts this far below a row's mean logit.
_NEW_LABEL = -2.0


class Correction:
    """A correction of a model's logits on some new rows. Before `fit`, it changes nothing.

    temperatures (Sequence[float] | None): The model's, from `fit_temperatures`. A model that
        is less sure than it could be is first scaled up, or a few labels would drown it.
    logits (Array): [rows, labels] The corrected logits, on that scale.
    """

    def __init__(
        self,
        reading: Reading,
        multi_label: bool,
        temperatures: Sequence[float] | None = None,
    ) -> None:
        self._temperature = min(1.0, geometric_mean(temperatures or [1.0]))
        self._base = self.logits = reading.logits.astype(float) / self._temperature
        self._words, self.multi_label = reading.words, multi_label
        self._centre = reading.vectors.mean(0)
        centred = reading.vectors - self._centre
        self._transform = _find_transform(centred).astype(np.float32)
        self._vectors = centred @ self._transform
        self._rows: Sequence[int] = []
        self._residuals = self._base[:0]

    def fit(self, rows: Sequence[int], gold: Array) -> None:
        """Find the most probable correction, given the labels of some rows.

        rows (Sequence[int]): The indices of the labelled rows.
        gold (Array): [rows, labels] Booleans. Columns past the model's are new labels.
        """
        self._rows, gold = list(rows)[-_MOST_ROWS:], gold[-_MOST_ROWS:]
        start = 0.0 if self.multi_label else self._base.mean(1, keepdims=True)
        added = np.zeros((len(self._base), gold.shape[1] - self._base.shape[1]))
        base = np.hstack([self._base, added + start + _NEW_LABEL])
        self._residuals = np.zeros(gold.shape)
        if self._rows:
            kernel = self._kernel(self._rows, self._rows)
            fitted = _find_mode(kernel, base[self._rows], gold, self.multi_label)
            self._residuals = gold - to_probabilities(fitted, self.multi_label)
        words, vectors = self._weights()
        self.logits = base + words(self._words) + self._vectors @ vectors

    def to_heads(self) -> tuple[LinearHead, LinearHead]:
        """Return the correction as a head on word features, and one on vectors."""
        words, vectors = self._weights()
        weights = self._transform @ vectors
        head = LinearHead(weights, -self._centre @ weights)
        return words.scale(self._temperature), head.scale(self._temperature)

    def choose(
        self, n: int, labelled: Sequence[int] = (), skipped: Collection[int] = ()
    ) -> list[int]:
        """Return the indices of up to `n` rows to label next, the most useful first.

        Each is the row whose label is expected to remove most of the correction's variance
        on the uncertain rows. So it is uncertain itself, typical of other uncertain rows,
        and unlike the rows that are labelled or already chosen.
        """
        doubts = _measure_doubt(self.logits, self.multi_label)
        order = np.argsort(-doubts, kind="stable")
        order = order[~np.isin(order, [*labelled, *skipped])]
        rows = order[: max(_CANDIDATES, min(2 * n, 2 * _MOST_ROWS))]
        if not len(rows):
            return []
        doubts, covariance = doubts[rows], self._kernel(rows, rows)
        if seen := list(labelled)[-_MOST_ROWS:]:
            own = self._kernel(seen, seen) + _NOISE * np.eye(len(seen))
            across = self._kernel(seen, rows)
            covariance -= across.T @ solve(own, across, assume_a="pos")
        chosen: list[int] = []
        for _ in range(min(n, len(rows), _MOST_ROWS)):
            # A row's label is a look at its logit through noise of variance 1 / (2 doubt).
            variances = covariance.diagonal()
            gains = doubts @ covariance**2 * doubts / (2 * doubts * variances + 1)
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            column = covariance[best]
            covariance -= np.outer(column, column / (variances[best] + _NOISE))
        # In a very large batch, the rest are simply the least certain rows.
        rest = order[~np.isin(order, rows[chosen])]
        return list(np.append(rows[chosen], rest)[:n].tolist())

    def _kernel(
        self, first: Sequence[int] | Array, second: Sequence[int] | Array
    ) -> Array:
        """Return the kernel between two lists of rows, of shape [first, second]."""
        words = (self._words[first] @ self._words[second].T).toarray()
        vectors = self._vectors[first] @ self._vectors[second].T
        return np.asarray(_CONSTANT + _WORDS * words + vectors, float)

    def _weights(self) -> tuple[LinearHead, Array]:
        """Return the head on words, and the weights of the transformed vectors."""
        residuals = self._residuals.astype(np.float32)
        words = _WORDS * (self._words[self._rows].T @ residuals)
        vectors = self._vectors[self._rows].T @ residuals
        return LinearHead(words, _CONSTANT * residuals.sum(0)), vectors


def _find_transform(centred: Array) -> Array:
    """Return the [width, width] matrix after which a dot product is the vectors' kernel."""
    if not centred.size or centred.std() < 1e-7:
        return np.zeros((centred.shape[1],) * 2)
    directions = eigh(centred.T @ centred)[1][:, ::-1]
    rotated = centred @ directions
    whole, main = (
        np.linalg.norm(x, axis=1).mean() for x in (rotated, rotated[:, :_DIRECTIONS])
    )
    variances = np.full(len(directions), _VECTORS / whole**2)
    variances[:_DIRECTIONS] += _MAIN_DIRECTIONS / main**2
    return np.asarray(directions * np.sqrt(variances))


def _find_mode(kernel: Array, logits: Array, gold: Array, multi_label: bool) -> Array:
    """Return the [rows, labels] logits that are most probable under the process."""
    values, directions = eigh(kernel)
    root = directions * np.sqrt(values.clip(0))

    def loss(flat: Array) -> tuple[float, Array]:
        noise = flat.reshape(logits.shape)
        corrected = logits + root @ noise
        totals = np.logaddexp(0, corrected) if multi_label else logsumexp(corrected, 1)
        errors = to_probabilities(corrected, multi_label) - gold
        value = totals.sum() - corrected[gold].sum() + flat @ flat / 2
        return value, (root.T @ errors + noise).ravel()

    best = minimize(loss, np.zeros(logits.size), jac=True, method="L-BFGS-B").x
    return np.asarray(logits + root @ best.reshape(logits.shape))


def _measure_doubt(logits: Array, multi_label: bool) -> Array:
    """Return the product of the two probabilities in each row's closest decision."""
    probabilities = to_probabilities(logits, multi_label)
    if multi_label:
        return np.asarray((probabilities * (1 - probabilities)).max(1))
    return np.asarray(np.partition(probabilities, -2, axis=1)[:, -2:].prod(1))
