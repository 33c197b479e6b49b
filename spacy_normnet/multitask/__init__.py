"""Several heads on one encoder, each trained from its own corpus.

spaCy imports `factories` and the readers for every pipeline, so only the other modules may
import spacy-transformers.
"""
