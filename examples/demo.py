"""Normalize the reviews beside this file, and restore them."""

from pathlib import Path

import spacy

nlp = spacy.load("en_core_web_sm")
nlp.add_pipe("normnet")

reviews = Path(__file__).with_name("reviews.txt").read_text(encoding="utf-8")
for doc in nlp.pipe(reviews.splitlines()):
    print("normalized:", doc._.normalized_text)
    print("slots:     ", dict(doc._.slots))
    print("restored:  ", doc._.slots.restore(doc._.normalized_text), end="\n\n")
