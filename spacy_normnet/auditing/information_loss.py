"""Measure what normalization loses: differences between texts, opinions and negations."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from spacy.tokens import Doc, Token

from ..edits import Range
from ..inputs import TextInput
from ..normnet.extensions import get_slots
from ..normnet.word_lists import is_negation, is_opinion
from .examples import Case, group_by_text

_EXAMPLES = 8


def measure_information_loss(cases: Sequence[Case]) -> dict[str, Any]:
    firsts = [group[0] for group in group_by_text(cases).values()]
    return {
        "collisions": _collisions(cases),
        "opinions": _swallowed(firsts, is_opinion),
        "negations": _swallowed(firsts, is_negation),
    }


def _collisions(cases: Sequence[Case]) -> dict[str, Any]:
    """Find rows with different labels whose different inputs normalize to the same."""
    groups: dict[TextInput, list[Case]] = {}
    for case in cases:
        texts = [x.text for x in case.doc._.normalized_pair or ()]
        aspect = case.aspect and case.doc._.slots.to_normalized(*case.aspect)
        item = (
            TextInput(*texts)
            if texts
            else TextInput(case.doc._.normalized_text, None, aspect)
        )
        groups.setdefault(item, []).append(case)
    collided = {
        key: group
        for key, group in groups.items()
        if len({case.label for case in group}) > 1
        and len({(case.doc, case.aspect) for case in group}) > 1
    }
    largest = sorted(collided.values(), key=len, reverse=True)[:_EXAMPLES]
    return {
        "groups": len(collided),
        "rows": sum(map(len, collided.values())),
        "examples": [
            [case.quote(_cuts(case.doc)) for case in _one_of_each_label(group)]
            for group in largest
        ],
    }


def _swallowed(
    cases: Sequence[Case], counts: Callable[[Token], bool]
) -> dict[str, Any]:
    total = 0
    words: Counter[str] = Counter()
    examples: list[dict[str, Any]] = []
    for case in cases:
        tokens = list(filter(counts, case.doc))
        total += len(tokens)
        inside = {i for start, end in _cuts(case.doc) for i in range(start, end)}
        if lost := [token for token in tokens if token.idx in inside]:
            if len(examples) < _EXAMPLES and lost[0].lower_ not in words:
                examples.append(case.quote([(t.idx, t.idx + len(t)) for t in lost]))
            words.update(token.lower_ for token in lost)
    return {
        "total": total,
        "swallowed": words.total(),
        "words": dict(words.most_common(20)),
        "examples": examples,
    }


def _cuts(doc: Doc) -> list[Range]:
    slots = get_slots(doc)
    return [] if slots is None else [(o.start, o.end) for o in slots.occurrences]


def _one_of_each_label(group: Sequence[Case]) -> list[Case]:
    return list({case.label: case for case in group}.values())[:4]
