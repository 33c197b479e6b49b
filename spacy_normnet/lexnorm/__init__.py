"""Lexical normalization by generating and ranking candidates, without spaCy."""
