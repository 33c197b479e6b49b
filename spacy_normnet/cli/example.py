from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Option

from ..system.files import open_output
from ..system.streams import inner_suffix
from . import options


def example(
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            callback=options.dash_is_stdout,
            help="Where to write. Default: standard output.",
        ),
    ] = None,
) -> None:
    """Write a small CSV file to try train and audit on: made-up posts about three storms."""
    if output is not None and output.exists():
        raise ValueError(f"'{output}' exists already. Choose another name.")
    if output is not None and inner_suffix(output) != ".csv":
        raise ValueError(f"The example is a CSV file. End the name '{output}' in .csv.")
    with open_output(output) as stream:
        stream.write(
            files("spacy_normnet.training").joinpath("storms.csv").read_bytes()
        )
