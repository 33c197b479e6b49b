"""NormNet for spaCy: reversibly replace unpredictable noun phrases with slots.

The names in `__all__` are the public Python interface; all modules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .slots import Normalized, Occurrence, SlotMap

if TYPE_CHECKING:
    from .auditing.report import Report
    from .jobs.audit import audit
    from .pipeline.display import render
    from .pipeline.extensions import register_extensions
    from .pipeline.inputs import make_aspect, make_pair
    from .pipeline.normnet import NormNet
    from .pipeline.rules import Replacement, replacement_rules

__all__ = [
    "NormNet",
    "Normalized",
    "Occurrence",
    "Replacement",
    "Report",
    "SlotMap",
    "audit",
    "make_aspect",
    "make_pair",
    "register_extensions",
    "render",
    "replacement_rules",
]

# Imported on first use, so that slots and scoring work where spaCy is not installed.
_NEED_SPACY = {
    "NormNet": "pipeline.normnet",
    "Replacement": "pipeline.rules",
    "Report": "auditing.report",
    "audit": "jobs.audit",
    "make_aspect": "pipeline.inputs",
    "make_pair": "pipeline.inputs",
    "register_extensions": "pipeline.extensions",
    "render": "pipeline.display",
    "replacement_rules": "pipeline.rules",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_SPACY:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f".{_NEED_SPACY[name]}", __name__), name)
