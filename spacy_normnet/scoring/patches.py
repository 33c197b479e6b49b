"""Choose the pieces of a window to compute again when a phrase in it is masked.

Masking a phrase changes the states of the whole window, but of most pieces only a little.
So the window is run once without masks, and each phrase only as a patch: its masks and
the pieces that they change most. A patch attends to the window's keys and values
wherever it has none of its own.
"""

from collections.abc import Sequence

import numpy as np

from ..encoders.batches import Variant, group_windows
from ..encoders.tokenizer import Ints

# A piece that a window has more often than this, such as "the", is no clue to a phrase.
_MOST_USES = 4
# Patches are worth their errors if they leave at most this share of the work.
_MOST_WORK = 0.75


def add_patches(
    variants: Sequence[Variant], context: int, shortest: int
) -> list[Variant]:
    """Give patches to the variants of each window where that pays.

    context (int): The pieces in a patch besides its masks.
    shortest (int): Windows with fewer pieces are left as they are.
    """
    patched = list(variants)
    for window in group_windows(variants):
        ids, places = variants[window[0]].ids, [variants[i].positions for i in window]
        sizes = [len(x) + context for x in places]
        pays = len(ids) + sum(sizes) <= _MOST_WORK * len(ids) * len(window)
        if pays and len(ids) >= shortest:
            for i, size, order in zip(window, sizes, _rank(ids, places), strict=True):
                patched[i] = variants[i]._replace(patch=np.sort(order[:size]))
    return patched


def _rank(ids: Ints, places: Sequence[Ints]) -> Ints:
    """Order a window's positions for each phrase: [phrases, pieces].

    The masks come first, and the rest by their distance from one. The special pieces at
    both ends gather from the whole window, so they count as neighbours. So do, less
    closely, other uses of the phrase's rare pieces.
    """
    length, index = len(ids), np.arange(len(ids))
    owners = np.arange(len(places)).repeat(list(map(len, places)))
    masks = np.concatenate(places)
    distances = np.full((len(places), length), length)
    distances[owners, masks] = 0
    ahead = np.minimum.accumulate(distances - index, axis=1) + index
    behind = (
        np.minimum.accumulate((distances + index)[:, ::-1], axis=1)[:, ::-1] - index
    )

    _, kinds, uses = np.unique(ids, return_inverse=True, return_counts=True)
    clues = np.zeros((len(places), len(uses)), bool)
    clues[owners, kinds[masks]] = uses[kinds[masks]] <= _MOST_USES
    limits = np.where(clues[:, kinds], 3.5, length)
    limits[:, [0, -1]] = 0.5
    return np.minimum(np.minimum(ahead, behind), limits).argsort(kind="stable")
