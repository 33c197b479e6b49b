"""The `spacy-normnet` command.

Each subcommand is a function whose parameters are its flags and whose docstring is its
`--help`. It imports heavy libraries only when it runs, so that the command starts quickly.
"""

import atexit
import gc
import logging
import os
import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

import typer

from . import lexnorm
from .evaluate import audit, evaluate
from .normalize import calibrate, distill, normalize, restore
from .predict import export, label, predict, suggest
from .setup import setup
from .train import check_labels, convert, example, train
from .translate import translate

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# In the order in which --help lists them.
_START = (setup, example)
_CLASSIFIERS = (train, predict, label, suggest, check_labels, evaluate, audit, export)
_SLOTS = (normalize, restore, calibrate, distill)
for command in (*_START, *_CLASSIFIERS, *_SLOTS, convert, translate):
    app.command()(command)
app.add_typer(lexnorm.app, name="lexnorm")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        typer.echo(f"spacy-normnet {version('spacy-normnet')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", callback=_print_version, is_eager=True, help="Print the version."
)


@app.callback()
def _take_global_flags(_: Annotated[bool, _VERSION] = False) -> None:
    """Make text models robust: hide and restore names, train classifiers, and audit them.

    Run a command with --help to see its options.
    """


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    """Print a warning without the file name and line number that Python adds."""
    print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    """Run the command. Errors that a user can fix are shown without a traceback."""
    # Importing torch and transformers makes a million objects that all stay. Full garbage
    # collections, meanwhile and at the end, would search them for over a second in all.
    gc.set_threshold(*gc.get_threshold()[:2], 1000)
    atexit.register(gc.freeze)
    seen: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        """Drop repeated messages, which arise because files are read twice."""
        is_repeat = record.getMessage() in seen
        seen.add(record.getMessage())
        return not is_repeat

    handler = logging.StreamHandler()
    handler.addFilter(is_new)
    logger = logging.getLogger("spacy_normnet")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(prog_name="spacy-normnet")
    except MemoryError as error:
        sys.exit(f"Error: {str(error) or 'Out of memory. Split the input.'}")
    except (ValueError, OSError, ImportError) as error:
        if isinstance(error, OSError) and error.filename is not None:
            sys.exit(f"Error: {error.strerror}: '{os.fsdecode(error.filename)}'")
        sys.exit(f"Error: {str(error).strip()}")
