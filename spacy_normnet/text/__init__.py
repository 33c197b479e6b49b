"""Edits, inputs, articles and mentions of names, in pure Python."""
