"""The `evaluate` and `audit` commands, which report on a model or on labelled data."""

import json
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, echo

from ..base.files import open_output, refuse_overwriting, replacing_file
from ..base.pipelines import DEFAULT_PIPELINE
from ..base.streams import inner_suffix
from ..component.settings import Settings
from . import options

_MODEL = "A spaCy pipeline, a Hugging Face model or FILE.py:NAME."
LabelMap = Annotated[
    list[str] | None, Option(help="Rename a model's label: LABEL_0=bad. Repeatable.")
]


def evaluate(
    model: Annotated[str, Argument(help=_MODEL)],
    path: options.Input,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Save a report, as .html or .json.")
    ] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON. The table goes to standard error.")
    ] = False,
    trained_on: Annotated[
        list[Path] | None,
        Option(help="A training file, whose texts are not scored. Repeatable."),
    ] = None,
    group_column: options.GroupColumn = None,
    label_map: LabelMap = None,
    wanted_precision: Annotated[
        float, Option(help="Find the least confidence that gives this precision.")
    ] = 0.9,
    out_of_scope: Annotated[
        str | None, Option(help="The label of rows that no label of the model fits.")
    ] = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    multi_label: options.MultiLabel = None,
    label_separator: options.LabelSeparator = None,
    labels: options.Labels = None,
    missing: options.Missing = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    device: options.Device = None,
) -> None:
    """Score a model on a labelled file, and show its errors.

    Prints macro F1 and the scores of each label and group. The report that --output saves
    adds plots and the most confident errors.
    """
    from ..workflows import evaluate as run

    file = options.dash_is_stdout(output)
    is_printed = output is not None and file is None
    if is_printed and as_json:
        raise ValueError("--json takes standard output. Give -o a file.")
    refuse_overwriting([file], [path, *(trained_on or ()), *_find_scripts([model])])
    with open_output(file) as stream:
        changed = {
            "trained_on": trained_on or (),
            "label_map": _parse_label_map(label_map),
        }
        evaluation = options.forward(run.evaluate, locals() | changed, data=path)
        data = f"{json.dumps(evaluation.to_json(), indent=1)}\n"
        if output is not None:
            is_json = inner_suffix(output) == ".json"
            stream.write((data if is_json else evaluation.to_html()).encode())
    echo(evaluation.to_text(), err=as_json or is_printed)
    if as_json:
        echo(data, nl=False)


def _limit(failure: str, highest: int | None = None) -> Any:
    """Make one of the flags that let an audit fail a CI job."""
    return Option(min=0, max=highest, help=f"Exit with status 3 if {failure}.")


def audit(
    path: options.Input,
    output: Annotated[
        Path | None,
        options.output("The HTML report. Default: standard output, if redirected."),
    ] = None,
    json_path: Annotated[
        Path | None, Option("--json", help="Also write the findings to this JSON file.")
    ] = None,
    classifier: Annotated[
        list[str] | None, Option(help=f"{_MODEL} Give two to compare.")
    ] = None,
    label_map: LabelMap = None,
    test: Annotated[
        Path | None, Option(help="Labelled data from another source, to test on.")
    ] = None,
    group_column: options.GroupColumn = None,
    phrase: Annotated[
        list[str] | None, Option(help="Also describe this phrase. Repeatable.")
    ] = None,
    column: options.FoundColumn = None,
    label_column: options.LabelColumn = None,
    pair_column: options.PairColumn = None,
    aspect_column: options.AspectColumn = None,
    label_separator: options.LabelSeparator = None,
    labels: options.Labels = None,
    format: options.Format = None,
    encoding: options.Encoding = None,
    missing: options.Missing = None,
    max_shortcuts: Annotated[int | None, _limit("there are more shortcuts")] = None,
    max_spurious: Annotated[int | None, _limit("more shortcuts are spurious")] = None,
    max_flips: Annotated[float | None, _limit("the flip rate is higher", 1)] = None,
    max_name_flips: Annotated[
        float | None, _limit("the flip rate for names is higher", 1)
    ] = None,
    max_reliance: Annotated[float | None, _limit("reliance is higher", 1)] = None,
    min_f1: Annotated[float | None, _limit("macro F1 is lower", 1)] = None,
    min_worst_group_f1: Annotated[
        float | None, _limit("any group's macro F1 is lower", 1)
    ] = None,
    score_all: Annotated[
        bool, Option("--score-all", help="Run normnet on every text, not a sample.")
    ] = False,
    pipeline: options.Pipeline = DEFAULT_PIPELINE,
    model: options.MaskedLM = None,
    threshold: options.Threshold = None,
    replace: options.Replace = None,
    speed: options.Speed = None,
    device: options.Device = None,
    precision: options.Precision = None,
    cache: options.Cache = None,
) -> None:
    """Find shortcuts in labelled data, and test models for them.

    A shortcut is a noun or name that predicts a label. With --group-column or --test, the
    audit tells spurious shortcuts from those that hold everywhere.

    With --classifier, it measures a model's flip rate (the fraction of predictions that
    change when a noun or name is swapped) and its reliance (the fraction lost when the
    shortcuts are swapped out).
    """
    from ..workflows.audit import run
    from ..workflows.audit.report import EXIT_STATUS, check_limits, with_limits

    flags, names = dict(locals()), classifier or []
    if len(set(names)) < len(names):
        raise ValueError("--classifier names one model twice.")
    refuse_overwriting([output, json_path], [path, test, *_find_scripts(names)])
    limits = {
        f"--{name.replace('_', '-')}": value
        for name, value in flags.items()
        if name.startswith(("max_", "min_")) and value is not None
    }
    check_limits(limits, bool(names), bool(group_column), bool(test))
    arguments = flags | {
        "data": path,
        "nlp": options.forward(Settings, flags),
        "classifiers": {name: name for name in names},
        "label_map": _parse_label_map(label_map),
        "phrases": phrase or [],
    }
    with ExitStack() as stack:
        page = stack.enter_context(open_output(output))
        extra = json_path and stack.enter_context(replacing_file(json_path))
        report = with_limits(options.forward(run.audit, arguments), limits)
        findings = report.to_json()
        echo(report.to_text(), err=True)
        # On a terminal, the page's source would bury the verdict.
        if output is not None or not sys.stdout.isatty():
            page.write(report.to_html().encode())
        else:
            echo("For the whole report, add: -o report.html", err=True)
        if extra:
            extra.write(f"{json.dumps(findings, indent=1)}\n".encode())
    if not all(limit["is_met"] for limit in findings["limits"]):
        raise Exit(EXIT_STATUS)


def _find_scripts(models: list[str]) -> list[str]:
    """List the files of the models that are given as FILE.py:NAME."""
    return [name.rpartition(":")[0] for name in models if ".py:" in name]


def _parse_label_map(entries: list[str] | None) -> dict[str, str]:
    """Parse MODEL_LABEL=DATA_LABEL entries. One entry may hold several, comma-separated."""
    mapping = {}
    for entry in entries or ():
        parts = entry.split(",")
        for part in parts if all("=" in x for x in parts) else [entry]:
            old, _, new = part.partition("=")
            if not (old.strip() and new.strip()):
                raise ValueError(
                    f"--label-map {part!r:.40} is not MODEL_LABEL=DATA_LABEL, as in LABEL_0=bad."
                )
            mapping[old] = new
    return mapping
