"""The `train` function: read the data, choose a masking strategy, fit, report and save."""

import logging
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..base.files import beside, locked, refuse_overwriting
from ..base.pipelines import check_pipeline_output, make_blank, save_pipeline
from ..io.columns import Columns
from ..io.examples import LabelledData, digest_texts, stamp_file
from ..io.loading import Data, read_labelled
from ..textcat.strategies import PhraseFinder, Pipeline, check_strategy
from .calibration import calibrate_model
from .data import TrainingData
from .inputs import (
    DataLanguage,
    check_training_data,
    identify_language,
    merge_new,
    read_held_out,
    read_new,
)
from .learners import (
    TASKS,
    LearnerSettings,
    choose_learner,
    make_learner,
)
from .results import (
    META_KEY,
    measure,
    predict_baselines,
    to_json,
    to_performance,
    write_summary,
    write_tables,
)
from .trials import choose_strategy, run_trial
from .validation import build_validation

logger = logging.getLogger(__name__)


def train(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    new: Data | Sequence[Data] | None = None,
    dev: Data | None = None,
    group_column: str | None = None,
    test: Data | None = None,
    hide: str = "auto",
    learner: str | None = None,
    encoder: str | os.PathLike[str] | None = None,
    steps: int | None = None,
    seed: int = 0,
    pipeline: Pipeline | None = None,
    speed: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    column: str | None = None,
    label_column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    multi_label: Sequence[str] | None = None,
    label_separator: str | None = None,
    labels: Sequence[Any] | None = None,
    missing: Sequence[Any] | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Language:
    """Train a text classifier that holds up on new data.

    The classifier learns not to depend on which names appear, unless held-out rows show
    that names carry the label. Given rows from where it will be used, it adapts to them.
    Its probabilities are calibrated on held-out rows.

    data (Data): A labelled file, or rows as dicts, a DataFrame or a Dataset.
    output (str | Path | None): A folder to save the pipeline to.
    new (Data | Sequence[Data] | None): Rows from where the model will be used, with or
        without labels, or a list of such data. A training row among them with another
        label is a correction.
    dev (Data | None): Labelled rows from another event, source or time. Names are masked
        only if that helps on them.
    group_column (str | None): Without `dev`, this column's groups are left out of
        training in turn, to the same end.
    test (Data | None): Labelled rows that are only reported on.
    hide (str): "auto", or a masking strategy such as "none" or "names".
    learner (str | None): "transformer", which is the default, "embeddings" or "linear".
    encoder (str | Path | None): A pretrained encoder, by name or folder.
    steps (int | None): The transformer's training steps, of 16 rows each.
    seed (int): Decides the folds, the samples and the order of the rows.
    pipeline (str | Path | Language | None): The spaCy pipeline that finds the phrases.
        The default is the installed one for the data's language.
    speed (str | None): The masked language model's speed, with hide="unpredictable".
    cache (str | Path | None): A folder that keeps phrases and vectors for later runs.
    column, label_column, pair_column, aspect_column (str | None): The columns to read,
        if they do not have the usual names.
    multi_label (Sequence[str] | None): Columns of 0 and 1, one for each label.
    label_separator (str | None): What separates several labels in one cell.
    labels (Sequence | None): The only labels that are allowed.
    missing (Sequence | None): More cell values that mean "not labelled".
    format, encoding (str | None): The files' format and encoding, if not detected.
    RETURNS (Language): A pipeline that sets `doc.cats`. What was measured is in its
        `meta["normnet_training"]`.

    Example:
        >>> from spacy_normnet import train
        >>> rows = [
        ...     {"text": f"The {dish} was {opinion}.", "label": label}
        ...     for dish in ("soup", "bread", "rice", "cake")
        ...     for opinion, label in (("lovely", "positive"), ("awful", "negative"))
        ... ]
        >>> nlp = train(rows, learner="linear", hide="none")
        >>> cats = nlp("The tea was awful.").cats
        >>> max(cats, key=cats.get)
        'negative'
    """
    check_strategy(hide, ["auto"])
    if speed is not None and hide != "unpredictable":
        raise ValueError("--speed is for --hide unpredictable, which runs a masked LM.")
    encoder, steps = os.fspath(encoder) if encoder else None, steps and int(steps)
    name = choose_learner(learner, encoder, steps)
    sources, path = _list_sources(new), None if output is None else Path(output)
    if path is not None:
        check_pipeline_output(path, cache)
        inputs = (data, dev, test, pipeline, encoder, *sources)
        files = [x for x in inputs if isinstance(x, str | os.PathLike)]
        refuse_overwriting([path], files)

    columns = Columns(
        *(column, label_column, pair_column, aspect_column),
        group=group_column or None,
        multi_label=multi_label,
        separator=label_separator,
        labels=labels,
        missing=missing,
    )
    read = partial(read_labelled, columns=columns, format=format, encoding=encoding)
    check_training_data(source_data := read(data, name="The training data"))
    source_data, new_files = read_new(read, sources, source_data)
    new_rows = merge_new(new_files)
    taught = [x for x in new_files if any(y.labels is not None for y in x.examples)]
    reading = {
        "stamps": [x.path and stamp_file(x.path) for x in (source_data, *taught)],
        "columns": to_json(vars(columns) | {"group": None}),
        "format": format,
        "encoding": encoding,
    }
    held_out = {
        role: read_held_out(read, source, role, source_data, new_rows)
        for role, source in (("dev", dev), ("test", test))
        if source is not None
    }
    language = identify_language(source_data, new_files, pipeline, hide)
    strategy = "none" if hide == "auto" and language.pipeline is None else hide

    with _work_folder(path, cache) as folder:
        settings = LearnerSettings(
            TASKS[source_data.kind],
            language.is_english,
            encoder,
            steps,
            folder,
            bool(path or cache),
        )
        fitter = make_learner(name, settings)
        finder = PhraseFinder(language.pipeline or "", folder, speed=speed)
        training = TrainingData(
            source_data.examples,
            new_rows,
            source_data.labels,
            source_data.is_multi_label,
            finder,
            language.code,
            int(seed),
        )
        fitter.prepare(sample := training.thinned(fitter.most_rows))
        validation = build_validation(
            sample,
            held_out.get("dev"),
            by_group=source_data.has_groups and strategy == "auto",
        )
        choice = choose_strategy(strategy, fitter, sample, validation)
        baselines = {}
        if hide == "auto" and "test" in held_out:
            baselines = predict_baselines(fitter, choice, validation, held_out["test"])
        chosen = replace(choice.trial.data, source=training.source)
        if fold := fitter.tune(chosen):
            validation = validation._replace(folds=[fold])
            choice = choice._replace(trial=run_trial(fitter, chosen, [fold]))

        logger.info("Training on all %s rows ...", f"{len(training.labelled):,}")
        model = fitter.fit(chosen)
        results = measure(
            name, hide, fitter, model, choice, validation, held_out, baselines
        )
        calibration = calibrate_model(fitter, model, choice.trial, validation)

        nlp = make_blank(language.code)
        config = {"model": fitter.model_config()}
        component: Any = nlp.add_pipe(fitter.factory, "classifier", config=config)
        component.adopt(model, calibration.temperatures, calibration.familiarity)
        nlp.meta["name"] = "classifier"
        if validation.is_held_out:
            nlp.meta["performance"] = to_performance(
                training, validation.in_domain, choice.trial.in_domain
            )
        nlp.meta[META_KEY] = {
            **to_json(results),
            **_describe_data(source_data, language, name),
            "unfamiliar_shares": calibration.unfamiliar_shares,
            "encoder": _without_folders(fitter.encoder),
            "files": reading,
            "table": write_tables(results),
            "summary": write_summary(results),
        }
        if path is not None:
            save_pipeline(nlp, path)
    return nlp


@contextmanager
def _work_folder(
    output: Path | None, cache: str | os.PathLike[str] | None
) -> Iterator[Path]:
    """Yield the cache or, without one, a folder that is kept only if the run is interrupted.

    Either holds the names in the rows, so only its owner may read it.
    """
    if cache is not None:
        Path(cache).mkdir(0o700, parents=True, exist_ok=True)
        yield Path(cache)
    elif output is None:
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
    else:
        folder = beside(output, "resume")
        with locked(folder, output):
            if folder.exists():
                logger.warning("Resuming an interrupted run.")
            folder.mkdir(0o700, exist_ok=True)
            is_done = False
            try:
                yield folder
                is_done = True
            finally:
                if is_done or not any(folder.iterdir()):
                    shutil.rmtree(folder, ignore_errors=True)


def _list_sources(new: Any) -> list[Data]:
    """Return `new` as a list of files or tables. A list of rows is one table."""
    if not isinstance(new, list | tuple) or any(isinstance(x, Mapping) for x in new):
        return [] if new is None else [new]
    for name in new:
        if isinstance(name, str) and not Path(name).exists():
            raise ValueError(
                f"`new` lists {name!r:.60}, which is no file. Give texts as rows: "
                "[{'text': ...}, ...]."
            )
    return list(new)


def _describe_data(
    data: LabelledData, language: DataLanguage, learner: str
) -> dict[str, Any]:
    """Return what `predict` and the audit need to know of the data, but none of its texts."""
    counts = Counter(label for x in data.examples for label in x.labels or ())
    fields, pipeline = ("text", "pair", "aspect", "label"), language.pipeline
    return {
        "data_digest": digest_texts(data.examples),
        "label_shares": {x: counts[x] / len(data.examples) for x in data.labels},
        "columns": {x: getattr(data.layout, x) for x in fields},
        "language": language.code,
        "multilingual": not language.is_english and learner != "linear",
        "pipeline": _without_folders(pipeline) if isinstance(pipeline, str) else None,
    }


def _without_folders(name: str | None) -> str | None:
    """Name a local model without the folders above it, as the pipeline is handed on."""
    return Path(name).resolve().name if name and Path(name).exists() else name
