"""Write the `train` command that follows an audit."""

import shlex
from pathlib import Path

from ...data.examples import LabelledData
from ...pipeline.loading import DEFAULT_PIPELINE
from ..request import Request


def write_train_command(
    request: Request,
    data: LabelledData,
    test: LabelledData | None,
    *,
    is_trained: bool,
    to_share: bool,
) -> str:
    """Write a command for a POSIX shell that reads the data as the audit did.

    test (LabelledData | None): The test's new rows.
    is_trained (bool): Whether that has been done, so that only new text can change much.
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

    columns, pipeline = request.columns, request.settings.pipeline
    # `train` refuses groups that it cannot leave out, and a test without two labels.
    labelled = {(x.group, x.label) for x in data.examples}
    has_groups = len(labelled) > len({label for _, label in labelled})
    if test and len({x.label for x in test.examples}) < 2:
        test = None
    flags = {
        "-o": "classifier",
        "--new": "NEW_FILE" if is_trained else None,
        "--group-column": columns.group if has_groups else None,
        "--test": test and locate(test.path, "TEST_FILE"),
        "--column": columns.text,
        "--label-column": columns.label,
        "--pair-column": columns.pair,
        "--aspect-column": columns.aspect,
        "--label-separator": columns.separator,
        "--labels": ",".join(columns.labels or ()),
        "--format": request.format,
        "--encoding": request.encoding,
        "--missing": ",".join(columns.missing or ()),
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
