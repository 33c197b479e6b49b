"""Generating and ranking standard forms, without spaCy."""
