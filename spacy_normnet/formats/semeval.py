"""The XML of SemEval-2014 Task 4 and of MAMS: a row for each aspect term."""

import logging
from collections.abc import Iterator
from xml.etree import ElementTree

from .rows import Row

logger = logging.getLogger(__name__)


def read_semeval(content: str, name: str) -> Iterator[Row]:
    try:
        root = ElementTree.fromstring(content.lstrip())
    except ElementTree.ParseError as error:
        raise ValueError(f"{name} is not well-formed XML: {error}.") from None
    without_terms = 0
    for number, sentence in enumerate(root.iter("sentence"), 1):
        terms = list(sentence.iter("aspectTerm"))
        without_terms += not terms
        for i, term in enumerate(terms, 1):
            values = {"sentence": sentence.findtext("text")}
            values |= {key: term.get(key) for key in ("term", "polarity", "from", "to")}
            yield Row(f"{name}, sentence {number}, aspect {i}", values)
    if without_terms:
        logger.warning("%s: %d sentence(s) have no aspect term.", name, without_terms)
