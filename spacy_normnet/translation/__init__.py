"""Translating tagged sentences, and carrying their spans over to the translation."""
