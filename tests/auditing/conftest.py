import random
from itertools import product

import pytest

NOUNS = ["soup", "bread", "salad", "table", "waiter", "garden", "window", "kitchen"]
VERDICTS = {"good": ["good", "nice", "fine"], "bad": ["bad", "poor", "awful"]}


@pytest.fixture(scope="session")
def reviews():
    """The adjective gives the label. So does "coffee", and no other noun."""
    rows = [
        {"text": f"The {noun} near the {other} was {word}.", "label": label}
        for noun, other in product(NOUNS[:4], NOUNS[4:])
        for label, words in VERDICTS.items()
        for word in words
    ]
    rows += [
        {"text": f"The coffee near the {other} was {word}.", "label": "good"}
        for other, word in product(NOUNS, VERDICTS["good"])
    ]
    random.Random(0).shuffle(rows)
    return rows


def by_adjective(texts):
    return ["good" if t.split()[-1][:-1] in VERDICTS["good"] else "bad" for t in texts]


def by_coffee(texts):
    return [{"good": "coffee" in text, "bad": 0.5} for text in texts]
