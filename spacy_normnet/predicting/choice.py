"""Choose the rows that are most worth labelling."""

import numpy as np

from ..stats.measures import THRESHOLD, Array


def choose_rows(probabilities: Array, n: int, multi_label: bool = False) -> Array:
    """Give the indices of the `n` rows that the model is least sure of, in that order.

    probabilities (Array): [rows, labels]
    multi_label (bool): Judge a row by the label that is nearest to the threshold, and not
        by the margin between its two likeliest labels.
    """
    if multi_label:
        margins = np.abs(probabilities - THRESHOLD).min(axis=1)
    else:
        ordered = np.sort(probabilities, axis=1)
        margins = ordered[:, -1] - ordered[:, -2]
    return np.argsort(margins, kind="stable")[:n]
