"""The features beyond the basic ones: how a candidate compares with its rivals."""

import math
from collections.abc import Sequence

import numpy as np

from .features import Context


def describe_contrasts(
    context: Context, start: int, forms: Sequence[str], sizes: Sequence[int]
) -> np.ndarray:
    """Measure how each form suits its neighbours, against the word and the best rival."""
    lexicon, counts = context.known
    word, before = context.lower[start], context.usual[start].rpartition(" ")[2]
    patterns = counts.analogies.apply(word)
    fits, others = [], []
    for form, size in zip(forms, sizes, strict=True):
        after = context.usual[start + size + 1].partition(" ")[0]
        first, last = form.partition(" ")[0], form.rpartition(" ")[2]
        left, right = counts.affinity(before, first), counts.affinity(last, after)
        prior = context.known.judge(form)
        words, endings = left[0] + right[0], left[1] + right[1]
        listed = lexicon.affinity(before, first) + lexicon.affinity(last, after)
        fits.append([words, endings, listed, prior + words + endings + listed])
        others.append(
            [
                patterns.get(form, math.nan),
                form != word and form in context.lower,
                counts.usual.get(form, form) != form,
                counts.change_rate(form),
            ]
        )
    table = np.array(fits, np.float32)
    return np.hstack([table - table[0], table - table.max(0), others], dtype=np.float32)
