"""Scoring any classifier on labelled data: the `evaluate` command."""
