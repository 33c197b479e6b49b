"""Write the `train` command that follows an audit."""

import shlex
from pathlib import Path

from ..pipeline.loading import DEFAULT_PIPELINE
from .labelled_data import Dataset, Reading


def write_train_command(
    data: Dataset,
    test: Dataset | None,
    reading: Reading,
    pipeline: str,
    *,
    to_share: bool,
) -> str:
    """Write a command for a POSIX shell that reads the data as the audit did.

    to_share (bool): Leave out the folders above the working directory, since a report
        is passed around.
    """

    def locate(path: Path | None, placeholder: str) -> str:
        if path is None:
            return placeholder
        if to_share and path.is_absolute():
            is_inside = path.is_relative_to(Path.cwd())
            path = path.relative_to(Path.cwd()) if is_inside else Path(path.name)
        return f"./{path}" if str(path).startswith("-") else str(path)

    columns = reading.columns
    flags = {
        "-o": "classifier",
        "--group-column": reading.group_column
        if len({*(data.groups or ())}) > 1
        else None,
        "--test": test and locate(test.path, "TEST_FILE"),
        "--column": columns.text,
        "--label-column": columns.label,
        "--pair-column": columns.pair,
        "--aspect-column": columns.aspect,
        "--encoding": reading.encoding,
        "--missing": ",".join(columns.missing),
        "--pipeline": None
        if pipeline == DEFAULT_PIPELINE
        else locate(Path(pipeline), ""),
    }
    words = ["spacy-normnet", "train", locate(data.path, "TRAIN_FILE")]
    words += [word for flag, value in flags.items() if value for word in (flag, value)]
    return " ".join(map(_quote, words))


def _quote(word: str) -> str:
    """Quote a word. shlex would leave control characters as they are."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = (
        x
        if x.isprintable() and x not in "'\\"
        else "".join(f"\\{byte:03o}" for byte in x.encode("utf-8", "surrogateescape"))
        for x in word
    )
    return f"$'{''.join(escaped)}'"
