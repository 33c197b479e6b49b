"""Fit the threshold so that a given share of the scores lies above it."""

from collections.abc import Sequence

# Below the first count a quantile means little; below the second it is rough.
MIN_SCORES = 10
STEADY_SCORES = 100


def check_ratio(ratio: float) -> None:
    if not 0 <= ratio <= 1:
        raise ValueError(
            f"ratio must be between 0 and 1, such as 0.7, but it is {ratio}."
        )


def fit_threshold(scores: Sequence[float], ratio: float) -> float:
    """Find a value that `ratio` of the scores exceed, as nearly as ties allow.

    It lies midway between two scores, so that rounding cannot move either across.
    """
    ordered = sorted(scores)
    ordered = [ordered[0] - 1, *ordered, ordered[-1] + 1]
    wanted = len(scores) * (1 - ratio)
    gaps = (i for i in range(len(scores) + 1) if ordered[i] < ordered[i + 1])
    kept = min(gaps, key=lambda i: abs(i - wanted))
    return (ordered[kept] + ordered[kept + 1]) / 2
