"""Train a classifier, with or without hiding phrases from it."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from spacy.language import Language

from ..data.labelled_files import Columns
from ..hiding.ways import check_way
from ..pipeline.loading import DEFAULT_PIPELINE, check_pipeline_output, save_pipeline
from ..system.files import beside, locked, refuse_overwriting
from .data import Data, read_held_out, read_training_data
from .fitting import Training

logger = logging.getLogger(__name__)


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
        files = [
            x
            for x in (data, dev, test, pipeline, encoder)
            if isinstance(x, str | os.PathLike)
        ]
        refuse_overwriting([path], files)
    missing = (missing,) if isinstance(missing, str) else tuple(missing)
    columns = Columns(column, label_column, pair_column, aspect_column, missing=missing)
    examples = read_training_data(data, columns, encoding, group_column or None)
    dev_rows, test_rows = (
        None if x is None else read_held_out(x, role, examples, columns, encoding)
        for role, x in (("dev", dev), ("test", test))
    )
    tests = {} if test_rows is None else {"test": test_rows}
    training = Training(hide, learner, encoder, steps, seed, pipeline)
    with _work_folder(path, cache) as folder:
        nlp = training.run(examples, dev_rows, tests, folder)
        if path is not None:
            save_pipeline(nlp, path)
    return nlp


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
