"""The arguments and flags that several commands share, as annotated types."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from ..io.tables import FORMATS

T = TypeVar("T")


def forward(function: Callable[..., T], flags: Mapping[str, Any], **more: Any) -> T:
    """Call a function or dataclass with each flag that it has a parameter for.

    This spares a command from listing its flags a second time.

    flags (Mapping[str, Any]): The command's `locals()`.
    more (Any): Arguments that have another name or value than a flag.
    RETURNS (T): What the function returns.
    """
    names = inspect.signature(function).parameters
    return function(**{x: flags[x] for x in names if x in flags} | more)


def dash_is_stdout(path: Path | None) -> Path | None:
    """Turn the path "-" into None, which stands for standard output."""
    return None if str(path) == "-" else path


def output(help: str) -> Any:
    """Make an `--output` flag that is None for standard output."""
    return Option("--output", "-o", callback=dash_is_stdout, help=help)


Input = Annotated[
    Path, Argument(metavar="INPUT", help="A file, or - for standard input.")
]
Output = Annotated[
    Path | None,
    output("Where to write; the suffix sets the format. Default: standard output."),
]
PipelineOutput = Annotated[
    Path, Option("--output", "-o", help="The folder to save to.")
]
Column = Annotated[str, Option(help="The column, or JSON key, of the text.")]
FoundColumn = Annotated[str | None, Option(help="The column of the text.")]
LabelColumn = Annotated[str | None, Option(help="The column of the label.")]
AspectColumn = Annotated[str | None, Option(help="The column of the aspect term.")]
PairColumn = Annotated[str | None, Option(help="The column of the second text.")]
GroupColumn = Annotated[
    str | None, Option(help="The column of the group, such as an event or source.")
]
MultiLabel = Annotated[
    str | None, Option(help="Comma-separated columns of 0 and 1, one per label.")
]
LabelSeparator = Annotated[
    str | None,
    Option(help='What separates the labels in a cell, such as ";", or "none".'),
]
Labels = Annotated[str | None, Option(help="The allowed labels, comma-separated.")]
Missing = Annotated[
    str | None, Option(help="Values that mean no label, as in NA,null.")
]
Format = Annotated[
    str | None,
    Option(help=f"The input's format: {', '.join(FORMATS)}. Default: detected."),
]
Encoding = Annotated[
    str | None,
    Option(help="The encoding of inputs that are not UTF-8. Default: detected."),
]
Rows = Annotated[int, Option("-n", min=1, help="How many rows.")]
Sample = Annotated[int, Option(min=1, help="Use at most this many random rows.")]

Pipeline = Annotated[
    str, Option(help="A spaCy pipeline's name or folder. normnet is added if needed.")
]
MaskedLM = Annotated[
    str | None, Option(help="The masked language model (LM), by name or folder.")
]
Threshold = Annotated[
    float | None, Option(help="Replace phrases more unpredictable than this, in nats.")
]
Replace = Annotated[
    str | None, Option(help="How much of a phrase to replace: core, noun or chunk.")
]
Device = Annotated[str | None, Option(help="Run on: auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[
    str | None, Option(help="Compute in: auto, float32, bfloat16, float16 or int8.")
]
Speed = Annotated[
    str | None,
    Option(
        help="How exactly the masked LM scores: auto, exact, lean, fast, faster or fastest."
    ),
]
Cache = Annotated[
    str | None, Option(help="A folder in which to keep scores for later runs.")
]
Margin = Annotated[
    float | None,
    Option(help="The masked LM rechecks distilled scores this near the threshold."),
]
Ray = Annotated[bool, Option("--ray", help="Run on Ray, on this machine.")]
RayAddress = Annotated[
    str | None, Option(help="Run on the Ray cluster at this address.")
]
Workers = Annotated[
    int | None,
    Option(
        min=1, help="Processes to run in. Default: one; on Ray, one per GPU or core."
    ),
]
