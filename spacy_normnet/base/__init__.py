"""Code that the spaCy components share."""
