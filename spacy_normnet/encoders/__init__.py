"""Loading and running transformers checkpoints, without spaCy."""
