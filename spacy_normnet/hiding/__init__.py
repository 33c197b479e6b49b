"""Hiding phrases from a model: which phrases, written as what, and in which rows."""
