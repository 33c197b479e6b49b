"""Carrying spans from a text to its translation, given how well their words match."""

from collections.abc import Sequence

import numpy as np

Span = tuple[int, int, str]

# The weight of a link that only one of its two words would choose.
_WEAK = 0.3


def project(spans: Sequence[Span], scores: np.ndarray) -> list[Span | None]:
    """Find each span among the target's words, or give None. No two results overlap.

    Each target word is linked to its best source word. A span becomes the run of words
    in which the links into it most outweigh the others.

    scores (np.ndarray): [source words, target words]
    """
    owners = np.full(len(scores), -1)
    for i, (start, end, _) in enumerate(spans):
        owners[start:end] = i
    links = scores.argmax(0)
    linked = owners[links]
    is_mutual = scores.argmax(1)[links] == np.arange(len(links))
    strengths = np.where(is_mutual, 1.0, _WEAK)
    is_free = np.ones(len(links), bool)
    found: list[Span | None] = []
    for i, (start, end, label) in enumerate(spans):
        gains = np.where(linked == i, strengths, -strengths)
        gains[~is_free | (is_mutual & (linked >= 0) & (linked != i))] = -np.inf
        run = _best_run(gains)
        # No word chose the span, as in a compound, so the span chooses a word.
        best = int(scores[start:end].max(0).argmax())
        if run is None and is_free[best] and linked[best] < 0:
            run = best, best + 1
        found.append(run and (*run, label))
        if run:
            is_free[slice(*run)] = False
    return found


def _best_run(gains: np.ndarray) -> tuple[int, int] | None:
    """Find the run with the largest sum, if any sum is positive."""
    run, best, start, total = None, 0.0, 0, 0.0
    for i, gain in enumerate(gains.tolist()):
        if total < 0:
            start, total = i, 0.0
        total += gain
        if total > best + 1e-6:
            run, best = (start, i + 1), total
    return run
