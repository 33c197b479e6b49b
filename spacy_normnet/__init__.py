"""NormNet for spaCy: reversibly replace unpredictable noun phrases with slots.

The names in `__all__` are the public Python interface; all modules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .slots import Normalized, Occurrence, SlotMap

if TYPE_CHECKING:
    from .auditing.report import Report
    from .jobs.audit import audit
    from .lexnorm.generators import candidate_generators
    from .pipeline.display import render
    from .pipeline.extensions import register_extensions
    from .pipeline.inputs import make_aspect, make_pair
    from .pipeline.lexnorm import LexNorm
    from .pipeline.normnet import NormNet
    from .pipeline.reparse import pipe_standard
    from .pipeline.rules import Replacement, replacement_rules

__all__ = [
    "LexNorm",
    "NormNet",
    "Normalized",
    "Occurrence",
    "Replacement",
    "Report",
    "SlotMap",
    "audit",
    "candidate_generators",
    "make_aspect",
    "make_pair",
    "pipe_standard",
    "register_extensions",
    "render",
    "replacement_rules",
]

# Imported on first use, so that slots and scoring work where spaCy is not installed.
_NEED_SPACY = {
    "NormNet": "pipeline.normnet",
    "LexNorm": "pipeline.lexnorm",
    "Replacement": "pipeline.rules",
    "Report": "auditing.report",
    "audit": "jobs.audit",
    "candidate_generators": "lexnorm.generators",
    "make_aspect": "pipeline.inputs",
    "make_pair": "pipeline.inputs",
    "pipe_standard": "pipeline.reparse",
    "register_extensions": "pipeline.extensions",
    "render": "pipeline.display",
    "replacement_rules": "pipeline.rules",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_SPACY:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f".{_NEED_SPACY[name]}", __name__), name)
