"""Describing and ranking the proposed forms, and training the rankers."""
