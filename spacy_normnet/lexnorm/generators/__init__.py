"""Generators, which propose standard forms for a word."""
