"""Lower a model's confidence on text that is unlike its training rows.

A text's similarity is the sum of two cosines: to the nearest mean vector of a label's
training rows, and to the space in which the training rows vary most. Held-out rows show which
similarities are usual. With z the number of standard deviations by which a text falls short
of their median, its logits are multiplied by

    sigmoid(1.5 * (2 - z))

That changes no prediction, and moves the probabilities of strange text toward equality.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit, ndtr, stdtrit

from ..base.metrics import Array, sharpen
from ..base.vectors import to_unit_rows

# From so many standard deviations on, a text counts as unfamiliar.
_UNFAMILIAR, _STEEPNESS = 2.0, 1.5
# Without this least factor, rounding would leave the labels tied.
_LEAST_FACTOR = 0.01
# A centroid is a mean of at least so many distinct rows, so that it gives none of them away.
_LEAST_ROWS = 5
# The most main directions, and the rows that each needs for the same reason.
_DIRECTIONS, _ROWS_A_DIRECTION = 64, 10
# The fewest held-out rows that can be used, and the fewest whose spread needs no widening.
_LEAST_HELD_OUT, _ENOUGH_HELD_OUT = 4, 20
# Where all rows are nearly alike, as in templates, a small change is not yet strange.
_LEAST_SPREAD = 0.01


class Profile(NamedTuple):
    """A summary of the training rows' features, from which no row can be read.

    centroids (Array): [features, groups] Each label's mean direction. Rare labels and
        rows without one share a group.
    directions (Array): [features, directions] The first singular vectors of dense features.
    """

    centroids: Array
    directions: Array

    @classmethod
    def from_rows(cls, features: Any, gold: Array) -> Self | None:
        """Summarize some rows, or return None if there are too few.

        features (Any): [rows, features] Of distinct inputs, dense or sparse.
        gold (Array): [rows, labels] Booleans.
        """
        groups = gold[:, gold.sum(0) >= _LEAST_ROWS]
        groups = np.column_stack([groups, ~groups.any(1)])
        if not (groups := groups[:, groups.sum(0) >= _LEAST_ROWS]).size:
            return None
        features = to_unit_rows(features)
        centroids = to_unit_rows(groups.T.astype(np.float32) @ features).T
        directions = centroids[:, :0]
        if isinstance(features, np.ndarray):
            count = min(_DIRECTIONS, len(gold) // _ROWS_A_DIRECTION)
            directions = np.linalg.eigh(features.T @ features)[1][:, ::-1][:, :count]
        return cls(
            *(np.ascontiguousarray(x, np.float32) for x in (centroids, directions))
        )

    def compare(self, features: Any) -> Array:
        """Return the similarity of each row of [rows, features]."""
        features = to_unit_rows(features)
        within = np.linalg.norm(features @ self.directions, axis=1)
        return np.asarray((features @ self.centroids).max(1) + within)


class Familiarity(NamedTuple):
    """The median and the standard deviation of the similarities of held-out rows."""

    median: float
    spread: float

    @classmethod
    def from_held_out(cls, similarities: Array) -> Self | None:
        """Measure the usual similarities, or return None if there are too few.

        A handful of rows can lie close together by chance, so their spread is widened in
        proportion to their prediction interval.
        """
        if (count := len(similarities)) < _LEAST_HELD_OUT:
            return None
        widening = _interval_width(count) / _interval_width(_ENOUGH_HELD_OUT)
        spread = max(float(similarities.std()) * max(widening, 1), _LEAST_SPREAD)
        return cls(float(np.median(similarities)), spread)

    def is_unfamiliar(self, similarities: Array) -> Array:
        """Check which similarities are over two standard deviations below the median."""
        return self._shortfall(similarities) > _UNFAMILIAR

    def soften(
        self, probabilities: Array, similarities: Array, multi_label: bool
    ) -> Array:
        """Flatten each row of [rows, labels] probabilities, as far as it is unfamiliar."""
        factors = expit(_STEEPNESS * (_UNFAMILIAR - self._shortfall(similarities)))
        return sharpen(probabilities, factors.clip(_LEAST_FACTOR)[:, None], multi_label)

    def _shortfall(self, similarities: Array) -> Array:
        return (self.median - similarities.astype(float)) / self.spread


def _interval_width(count: int) -> float:
    """Return how far Student's prediction interval reaches, in a sample's standard deviations."""
    quantile = stdtrit(count - 1, ndtr(_UNFAMILIAR))
    return float(quantile * np.sqrt((count + 1) / (count - 1)))
