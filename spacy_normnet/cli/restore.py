from typing import Annotated

from typer import Option

from ..bulk.restore import restore_file
from ..formats.tables import Source
from . import options


def restore(
    path: options.Input,
    output: options.Output = None,
    column: Annotated[
        str | None,
        Option(
            help="Fill the slots in this column, such as a model's answer, in place."
        ),
    ] = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
) -> None:
    """Undo normalize: fill the slots of normalized_text, edited or not.

    Lost and unknown slots are reported on standard error.
    """
    restore_file(Source(path, "slots", format, encoding), output, column)
