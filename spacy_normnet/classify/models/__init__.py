"""The classifiers' models, without spaCy."""
