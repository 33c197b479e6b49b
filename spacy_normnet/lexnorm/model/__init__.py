"""Generating and ranking standard forms, without spaCy."""

# Of a saved model, and with it of the features that its rankers read.
FORMAT_VERSION = 2
