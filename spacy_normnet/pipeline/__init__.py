"""What the spaCy components share, and loading and saving pipelines."""
