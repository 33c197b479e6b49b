import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from ..files import open_output, replacing_file
from ..formats.labelled_files import Columns
from ..pipelines import DEFAULT_PIPELINE, Settings
from . import options


def audit(
    path: options.Input,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            callback=options.dash_is_stdout,
            help="The HTML report. Default: standard output.",
        ),
    ] = None,
    json_path: Annotated[
        Path | None, Option("--json", help="Write the findings to this file too.")
    ] = None,
    classifier: Annotated[
        list[str] | None,
        Option(help="A trained pipeline, or FILE.py:FUNCTION. Give two to compare."),
    ] = None,
    test: Annotated[
        Path | None, Option(help="Probe the classifiers on this file, not on INPUT.")
    ] = None,
    phrase: Annotated[
        list[str] | None, Option(help="Describe this phrase, shortcut or not.")
    ] = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    encoding: options.Encoding = None,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    model: options.MaskedLM = None,
    threshold: options.Threshold = None,
    replace: options.Replace = None,
    device: options.Device = None,
    precision: options.Precision = None,
    cache: options.Cache = None,
) -> None:
    """Report the noun phrases that predict a label, and whether models lean on them."""
    from ..auditing.classifiers import load_classifier
    from ..auditing.run import audit_datasets, read_dataset

    written = [file.resolve() for file in (output, json_path) if file]
    read = {file.resolve() for file in (path, test) if file}
    if len({*written, *read}) < len(written) + len(read):
        raise ValueError("--output and --json must differ, and name no input file.")
    names = classifier or []
    if len(set(names)) < len(names):
        raise ValueError("--classifier names one model twice.")
    columns = Columns(column, label_column, pair_column, aspect_column)
    data = read_dataset(path, columns, encoding)
    test_data = None if test is None else read_dataset(test, columns, encoding)
    with ExitStack() as stack:
        page = stack.enter_context(open_output(output))
        extra = json_path and stack.enter_context(replacing_file(json_path))
        report = audit_datasets(
            data,
            test_data,
            Settings(pipeline, model, threshold, replace, device, precision, cache),
            {name: load_classifier(name) for name in names},
            phrase or [],
        )
        findings = report.to_json()
        page.write(report.to_html().encode("utf-8", "replace"))
        if extra:
            extra.write(f"{json.dumps(findings, indent=1)}\n".encode())
    found = [repr(shortcut["phrase"]) for shortcut in findings["shortcuts"]]
    strongest = f" The strongest: {', '.join(found[:5])}." if found else ""
    echo(f"Found {len(found):,} noun shortcut(s).{strongest}", err=True)
