"""Train a classifier, with or without hiding phrases from it."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..files import beside, locked, refuse_overwriting
from ..formats.labelled_files import Columns
from ..hiding.ways import PhraseFinder, check_way
from ..pipelines import (
    DEFAULT_PIPELINE,
    check_pipeline_output,
    read_language,
    save_pipeline,
)
from .comparison import compare, fit_boundary
from .data import Data, Example, read_held_out, read_training_data
from .evidence import split_texts
from .learners import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    LinearLearner,
    Model,
    TransformerLearner,
    count_steps,
)
from .selection import LINEAR_PARTS, Selection, select
from .summary import MOVED_BOUNDARY, write_sentence, write_table
from .trials import Trainer

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
META_KEY = "normnet_training"


def train(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    dev: Data | None = None,
    group_column: str | None = None,
    test: Data | None = None,
    hide: str = "auto",
    learner: str | None = None,
    encoder: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    pipeline: str | Language = DEFAULT_PIPELINE,
    cache: str | os.PathLike[str] | None = None,
    column: str | None = None,
    label_column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    missing: Sequence[str] = (),
    encoding: str | None = None,
) -> Language:
    """Train a classifier, and hide phrases from it if that helps on new data.

    data (Data): A labelled file, or rows as dicts, a DataFrame or a Dataset.
    output (str | Path | None): A folder to save the pipeline to.
    dev (Data | None): Labelled data like that to come, on which hiding is judged.
    group_column (str | None): Without `dev`, judge by leaving out these groups.
    test (Data | None): Data that is only reported on.
    hide (str): "auto", "none", "names", "nouns", "unpredictable", "shortcuts" or "random".
    learner (str | None): "linear" or "transformer". None is the first, unless `encoder`
        or `steps` is given.
    encoder (str | None): The transformer to fine-tune, by name or folder.
    steps (int | None): Its steps, of 16 rows. None makes two passes.
    pipeline (str | Language): What finds the phrases. It also sets the language.
    cache (str | Path | None): A folder in which to keep parses and models for later runs.
    The rest are as for `spacy-normnet convert`.
    RETURNS (Language): The classifier. `meta["normnet_training"]` has the figures.
    """
    check_way(hide, ["auto"])
    learner = _check_learner(learner, encoder, steps)
    path = None if output is None else Path(output)
    if path is not None:
        check_pipeline_output(path)
        files = [x for x in (data, dev, test) if isinstance(x, str | os.PathLike)]
        refuse_overwriting([path], files)
    missing = (missing,) if isinstance(missing, str) else tuple(missing)
    columns = Columns(column, label_column, pair_column, aspect_column, missing=missing)
    examples = read_training_data(data, columns, encoding, group_column)
    dev_rows, test_rows = (
        None if x is None else read_held_out(x, role, examples, columns, encoding)
        for role, x in (("dev", dev), ("test", test))
    )
    lang = (
        read_language(pipeline) if isinstance(pipeline, str) else pipeline.lang or "xx"
    )

    with _work_folder(path, cache) as folder:
        finder = PhraseFinder(pipeline, folder)
        tfidf = LinearLearner(lang, examples[0].task)
        trainer = linear = Trainer(tfidf, finder, lang, seed)
        if learner == "transformer":
            steps = steps or count_steps(len(examples))
            encoder = encoder or (
                DEFAULT_ENCODER if lang == "en" else MULTILINGUAL_ENCODER
            )
            own = TransformerLearner(
                lang, examples[0].task, encoder, steps, seed, folder
            )
            trainer = Trainer(own, finder, lang, seed)
        else:
            tfidf.tune(*split_texts(examples, LINEAR_PARTS, seed)[0])
        selection = Selection(hide, {}, {})
        if hide == "auto":
            selection = select(trainer, linear, examples, dev_rows)
        models = selection.models
        # The baseline and the control are tested too, where they cost only seconds.
        is_compared = hide == "auto" and test_rows is not None and trainer is linear
        for way in dict.fromkeys(["none", "random"] * is_compared + [selection.way]):
            if way not in models:
                logger.info(
                    "Training with --hide %s on %d rows ...", way, len(examples)
                )
                models[way] = trainer.fit(way, examples)[0]
        result = {
            "version": FORMAT_VERSION,
            "learner": learner,
            "encoder": encoder,
            "steps": steps,
            "rows": len(examples),
            "requested": hide,
            "hide": selection.way,
            **{
                "evidence": None,
                "ways": {},
                "gain_over_random": None,
                **selection.findings,
            },
            **_report(models, selection, examples, dev_rows, test_rows),
        }
        nlp = models[selection.way].nlp
        result.update(table=write_table(result), summary=write_sentence(result))
        nlp.meta.update({"name": "classifier", META_KEY: result})
        if path is not None:
            save_pipeline(nlp, path)
    return nlp


def _report(
    models: Mapping[str, Model],
    selection: Selection,
    examples: Sequence[Example],
    dev: Sequence[Example] | None,
    test: Sequence[Example] | None,
) -> dict[str, Any]:
    """Score the finished models on the test data, and on dev data that no trial has used."""
    labels = sorted({example.label for example in examples})
    ways = [x for x in dict.fromkeys(["none", selection.way, "random"]) if x in models]
    report: dict[str, Any] = {}
    for part, rows in (("dev", None if selection.findings else dev), ("test", test)):
        scores = (
            {way: models[way].predict(rows, labels) for way in ways} if rows else {}
        )
        if part == "test" and dev and len(scores) > 1:
            judged = selection.judged or dev
            factors = fit_boundary(
                models["none"].predict(judged, labels), judged, labels
            )
            moved = scores["none"] * factors
            scores[MOVED_BOUNDARY] = moved / moved.sum(1, keepdims=True)
        results = compare(rows, labels, scores) if rows else {}
        report[part] = {way: x.to_json() for way, x in results.items()}
    return report


def _check_learner(learner: str | None, encoder: str | None, steps: int | None) -> str:
    is_tuned = encoder is not None or steps is not None
    if learner not in (None, "linear", "transformer"):
        raise ValueError(f"Unknown learner {learner!r}. Use 'linear' or 'transformer'.")
    if learner == "linear" and is_tuned:
        raise ValueError("--encoder and --steps are for --learner transformer.")
    if steps is not None and steps < 1:
        raise ValueError(f"steps must be positive, but it is {steps}.")
    return learner or ("transformer" if is_tuned else "linear")


@contextmanager
def _work_folder(
    output: Path | None, cache: str | os.PathLike[str] | None
) -> Iterator[Path]:
    """Give the cache, or else a folder that outlives the run only if that is cut short."""
    if cache is not None:
        Path(cache).mkdir(parents=True, exist_ok=True)
        yield Path(cache)
    elif output is None:
        # Windows cannot delete weights that are mapped into memory.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield Path(scratch)
    else:
        folder = beside(output, "resume")
        with locked(folder, output):
            if folder.exists():
                logger.warning("Resuming an interrupted run.")
            folder.mkdir(exist_ok=True)
            is_done = False
            try:
                yield folder
                is_done = True
            finally:
                if is_done or not any(folder.iterdir()):
                    shutil.rmtree(folder, ignore_errors=True)
