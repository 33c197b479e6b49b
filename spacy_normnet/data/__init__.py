"""Labelled data: loading, checking and splitting it."""
