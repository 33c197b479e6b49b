"""What the spaCy components share."""
