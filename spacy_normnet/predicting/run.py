"""Add a model's predictions to each row of some data."""

import logging
import os
from pathlib import Path
from typing import Any

from ..bulk.annotate import annotate_corpus, annotate_rows
from ..bulk.corpus import Corpus
from ..bulk.ray_data import RayBackend
from ..data.columns import Columns
from ..data.loading import Data
from ..formats.tables import output_format
from ..system.files import refuse_overwriting
from .annotator import RowPredictor
from .inputs import open_corpus
from .model import Model, ModelSource

logger = logging.getLogger(__name__)


def predict(
    model: ModelSource,
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    explain: bool = False,
    column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    component: str | None = None,
    any_language: bool = False,
    device: str | None = None,
    precision: str | None = None,
    ray: bool = False,
    ray_address: str | None = None,
    workers: int | None = None,
) -> list[dict[str, Any]] | None:
    """Give each row back, in order, with `prediction` and `confidence`.

    model (ModelSource): A spaCy pipeline that sets `doc.cats`, loaded or by folder or name.
    data (Data): A file, a folder of shards, dicts, a DataFrame or a `datasets.Dataset`.
    output (str | PathLike | None): A file or folder to write, or "-" for standard output.
    explain (bool): Add `reasons`: the phrases that each prediction rests on.
    The rest are as for `spacy-normnet predict`. The summary is logged at the level INFO.
    RETURNS (list[dict] | None): The rows, unless there is an output.
    """
    uses_ray = bool(ray or ray_address)
    if workers is not None and not uses_ray:
        raise ValueError("--workers counts Ray's workers. Add --ray.")
    loaded = Model(model, component, device, precision)
    if uses_ray and (output is None or loaded.name is None):
        raise ValueError("Ray needs an output, and the model by its folder or name.")
    columns = Columns(column, None, pair_column, aspect_column)
    corpus = open_corpus(loaded, data, columns, format, encoding)
    predictor, rows = RowPredictor(loaded, explain, any_language), None
    if output is None:
        rows = [row.values for row in annotate_rows(corpus, predictor)]
    else:
        path = None if os.fspath(output) == "-" else Path(output)
        refuse_overwriting([path], [loaded.name])
        _refuse_docs(corpus, path)
        backend = RayBackend(predictor, ray_address, workers) if uses_ray else None
        annotate_corpus(corpus, path, predictor, backend)
    if logger.isEnabledFor(logging.INFO):
        logger.info("%s", predictor.summary.to_text(loaded, predictor.finder))
    return rows


def _refuse_docs(corpus: Corpus, output: Path | None) -> None:
    """Refuse to write .spacy files, whose `doc.cats` are read as true labels."""
    if corpus.source.path.is_dir():
        if any(shard.named_format == "spacy" for shard in corpus.shards()):
            raise ValueError(
                "Predictions are columns, which .spacy shards cannot hold. Give one file "
                "at a time, and write .jsonl or .csv."
            )
    elif output_format(output, "") == "spacy":
        raise ValueError(
            "Predictions are columns, which a .spacy file cannot hold. Write .jsonl or .csv."
        )
