"""NormNet for spaCy: reversibly replace unpredictable noun phrases with slots.

To learn the method, read `component/normnet.py`. The names in `__all__` are the public
Python interface; all modules are internal.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .base.moved import install_moved_modules
from .slots.mapping import Normalized, Occurrence, SlotMap

if TYPE_CHECKING:  # "import x as x" tells a type checker that x is exported.
    from .base.doc_inputs import make_aspect as make_aspect
    from .base.doc_inputs import make_pair as make_pair
    from .component.display import render as render
    from .component.extensions import register_extensions as register_extensions
    from .component.normnet import NormNet as NormNet
    from .component.phrases.span_getters import Replacement as Replacement
    from .component.phrases.span_getters import replacement_rules as replacement_rules
    from .component.shared_slots import SharedSlots as SharedSlots
    from .lexnorm.component import LexNorm as LexNorm
    from .lexnorm.generators import candidate_generators as candidate_generators
    from .lexnorm.pipe_standard import pipe_standard as pipe_standard
    from .textcat.masker import Masker as Masker
    from .training.label_errors import check_labels as check_labels
    from .training.run import train as train
    from .workflows.audit.report import Report as Report
    from .workflows.audit.run import audit as audit
    from .workflows.evaluate import Evaluation as Evaluation
    from .workflows.evaluate import evaluate as evaluate
    from .workflows.export import export as export
    from .workflows.label import label as label
    from .workflows.predict import predict as predict
    from .workflows.suggest import suggest as suggest

# ONNX Runtime and the Hugging Face Hub's clients report to their makers unless these are
# set before they start.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

install_moved_modules()

# The module of each other public name. It is imported on first use, so that slots and
# scoring work where spaCy is not installed.
_LAZY_EXPORTS = {
    "Masker": "textcat.masker",
    "NormNet": "component.normnet",
    "LexNorm": "lexnorm.component",
    "Replacement": "component.phrases.span_getters",
    "Report": "workflows.audit.report",
    "SharedSlots": "component.shared_slots",
    "train": "training.run",
    "predict": "workflows.predict",
    "export": "workflows.export",
    "label": "workflows.label",
    "check_labels": "training.label_errors",
    "suggest": "workflows.suggest",
    "audit": "workflows.audit.run",
    "Evaluation": "workflows.evaluate",
    "evaluate": "workflows.evaluate",
    "candidate_generators": "lexnorm.generators",
    "make_aspect": "base.doc_inputs",
    "make_pair": "base.doc_inputs",
    "pipe_standard": "lexnorm.pipe_standard",
    "register_extensions": "component.extensions",
    "render": "component.display",
    "replacement_rules": "component.phrases.span_getters",
}

__all__ = ["Normalized", "Occurrence", "SlotMap", *_LAZY_EXPORTS]


def __getattr__(name: str) -> Any:
    """Import a public name when it is first used."""
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f".{_LAZY_EXPORTS[name]}", __name__), name)
