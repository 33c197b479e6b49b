"""Writing slots into a text and restoring them, in pure Python."""

# Pickled slot maps name their classes by this package.
from .mapping import Normalized, Occurrence, SlotMap

__all__ = ["Normalized", "Occurrence", "SlotMap"]
