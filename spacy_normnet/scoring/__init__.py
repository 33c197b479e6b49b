"""Variability scores from a masked LM or its student, without spaCy."""
