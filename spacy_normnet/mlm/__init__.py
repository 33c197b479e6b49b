"""Scoring phrases with a masked language model. Nothing here imports spaCy."""
