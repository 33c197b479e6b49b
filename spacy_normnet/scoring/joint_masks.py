"""Mask distant phrases of a window in one input, so that they share a pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..encoders.batches import Variant, group_windows

# A piece that a window has more often than this, such as "the", is no clue to a phrase.
_MOST_USES = 4


@dataclass
class _Pass:
    """The variants of one input, and the places and pieces that they keep from others."""

    members: list[int] = field(default_factory=list)
    places: set[int] = field(default_factory=set)
    clues: set[int] = field(default_factory=set)


def mask_jointly(variants: Sequence[Variant], gap: int) -> list[Variant]:
    """Give each variant the masks of the others that it can share a pass with.

    Those are over `gap` pieces away, and have no rare piece in common with it: "the kiln"
    is easy to predict only while "a kiln" can be seen. No window depends on another.
    """
    joined = list(variants)
    for window in group_windows(variants):
        for members in _share_out([variants[i] for i in window], gap):
            if len(members) > 1:
                indices = [window[i] for i in members]
                masks = np.sort(
                    np.concatenate([variants[i].positions for i in indices])
                )
                for i in indices:
                    joined[i] = variants[i]._replace(joint=masks)
    return joined


def _share_out(variants: Sequence[Variant], gap: int) -> list[list[int]]:
    """Put a window's variants into few passes, those that occur most often first."""
    ids = variants[0].ids
    pieces, uses = np.unique(ids, return_counts=True)
    rare = set(pieces[uses <= _MOST_USES].tolist())
    passes: list[_Pass] = []
    spread = [int(np.count_nonzero(np.diff(x.positions) > 1)) for x in variants]
    for i in sorted(range(len(variants)), key=lambda i: -spread[i]):
        places = variants[i].positions.tolist()
        clues = rare.intersection(ids[places].tolist())
        free = (
            x
            for x in passes
            if x.places.isdisjoint(places) and x.clues.isdisjoint(clues)
        )
        if (chosen := next(free, None)) is None:
            passes.append(chosen := _Pass())
        chosen.members.append(i)
        chosen.places.update(*(range(x - gap, x + gap + 1) for x in places))
        chosen.clues |= clues
    return [x.members for x in passes]
