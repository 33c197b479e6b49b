"""The steps of the spaCy project in the folder above."""
