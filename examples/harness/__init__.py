"""What the spaCy projects under examples/ share. examples/README.md shows its use."""

from .cli import main
from .data import convert, read_docs, unzip, write_docs, write_texts
from .pages import NOT_RUN, summarize, table, write_page
from .plan import SMOKE, Plan, read_json, write_json
from .training import save_tiny_model, train

__all__ = [
    "NOT_RUN",
    "SMOKE",
    "Plan",
    "convert",
    "main",
    "read_docs",
    "read_json",
    "save_tiny_model",
    "summarize",
    "table",
    "train",
    "unzip",
    "write_docs",
    "write_json",
    "write_page",
    "write_texts",
]
