"""Writing slots into a text and restoring them, in pure Python."""

import sys

from ..text import edits
from .mapping import Normalized, SlotMap
from .occurrences import Occurrence

# The pickles of version 0.1.0 name their classes by this package, and by this module.
sys.modules["spacy_normnet.edits"] = edits

__all__ = ["Normalized", "Occurrence", "SlotMap"]
