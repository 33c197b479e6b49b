"""Share out the words of a rewritten post among the words of the original."""

from collections.abc import Sequence

from ..data.word_lists import need

_MOST_PARTS = 4
# Costs, in letters: of an output word that goes to no word, and of any change to a word.
_ADDED, _CHANGED = 4, 2


def align_words(words: Sequence[str], output: Sequence[str]) -> list[str]:
    """Give each word a run of the output's words, so that the fewest letters differ.

    A word that the output leaves out gets "", and what it adds may go to no word.
    """
    distance = need("rapidfuzz.distance.Indel").distance
    # By how many output words are used up: the cost, and the forms so far.
    best: list[tuple[float, tuple[str, ...]]] = [
        (_ADDED * end, ()) for end in range(len(output) + 1)
    ]
    for word in words:
        before, best = best, []
        for end in range(len(output) + 1):
            options = []
            for start in range(max(0, end - _MOST_PARTS), end + 1):
                form = " ".join(output[start:end])
                cost = distance(word, form) + _CHANGED * (word != form)
                options.append((before[start][0] + cost, (*before[start][1], form)))
            if end:
                options.append((best[-1][0] + _ADDED, best[-1][1]))
            best.append(min(options))
    return list(best[-1][1])
