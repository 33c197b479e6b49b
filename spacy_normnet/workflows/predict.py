"""Add a model's prediction, confidence and reasons to each row of some data.

The package `bulk` reads, batches, resumes and writes the rows. `RowPredictor` is the step
that it runs on each batch. It tallies the rows in a `Summary`.
"""

import json
import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc

from ..base.doc_inputs import read_input
from ..base.files import refuse_overwriting, replacing_file
from ..base.language import show_language
from ..io.columns import Columns
from ..io.delimited import as_text
from ..io.loading import Data
from ..io.rows import FloatCell, Row
from ..io.tables import output_format
from ..textcat.component import UNFAMILIAR
from .bulk.annotate import annotate_corpus, annotate_rows
from .bulk.corpus import Corpus
from .bulk.processes import choose_backend
from .model import LoadedClassifier, ModelSource, is_blank, open_corpus
from .reasons import PartFinder, find_reasons
from .summary import BLANK, DOUBTFUL, FOREIGN, Summary

logger = logging.getLogger(__name__)


ADDED_COLUMNS = ("prediction", "confidence", "reasons")


def predict(
    model: ModelSource,
    data: Data,
    output: str | os.PathLike[str] | None = None,
    *,
    explain: bool = False,
    min_confidence: float = 0.0,
    summary: str | os.PathLike[str] | None = None,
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
    """Classify each row, and give it back, in order, with `prediction` and `confidence`.

    Both are None for a row that has no text, or that is surely in a language that the model
    cannot read. A summary of the run is logged at the level INFO.

    model (ModelSource): A spaCy pipeline that sets `doc.cats`, loaded or by folder or name.
    data (Data): A file, a folder of shards, dicts, a DataFrame or a `datasets.Dataset`.
    output (str | PathLike | None): A file or folder to write, or "-" for standard output.
    explain (bool): Add `reasons`: the phrases that each prediction rests on.
    min_confidence (float): Give no prediction to a row whose confidence is lower.
    summary (str | PathLike | None): A file to which the summary is written as JSON.
    column, pair_column, aspect_column (str | None): The columns of the text, a pair's
        second text and the aspect. By default, those of training.
    format, encoding (str | None): The file's format, if its name does not tell, and its
        encoding, if that is not UTF-8.
    component (str | None): The classifier to use, if the pipeline has several.
    any_language (bool): Classify text in other languages than the model's too.
    device, precision (str | None): Overrides of a saved model's settings, such as "cuda"
        or "int8".
    ray (bool): Run on Ray.
    ray_address (str | None): The Ray cluster to run on. It implies `ray`.
    workers (int | None): The number of processes, here or on Ray. Like Ray, several need
        an output, and the model by its folder or name.
    RETURNS (list[dict] | None): The rows, unless there is an output.

    Example:
        >>> import spacy
        >>> from spacy_normnet import predict
        >>> @spacy.Language.component("thanks")
        ... def thanks(doc):
        ...     score = 0.9 if "Thanks" in doc.text else 0.2
        ...     doc.cats = {"polite": score, "curt": 1 - score}
        ...     return doc
        >>> nlp = spacy.blank("en")
        >>> _ = nlp.add_pipe("thanks")
        >>> predict(nlp, [{"text": "Thanks a lot"}])
        [{'text': 'Thanks a lot', 'prediction': 'polite', 'confidence': 0.9}]
    """
    if not 0 <= min_confidence <= 1:
        raise ValueError(f"min_confidence is from 0 to 1, but it is {min_confidence}.")
    if summary is not None and os.fspath(summary) == "-":
        raise ValueError("Standard output is for the rows. Give --summary a file.")
    loaded = LoadedClassifier(model, component, device, precision, any_language)
    predictor, rows = RowPredictor(loaded, explain, min_confidence), None
    backend = choose_backend(predictor, ray, ray_address, workers)
    if backend and (output is None or loaded.name is None):
        raise ValueError(
            "Ray and workers need an output, and the model by its folder or name."
        )
    columns = Columns(column, None, pair_column, aspect_column)
    corpus = open_corpus(loaded, data, columns, format, encoding)
    path = None if output is None or os.fspath(output) == "-" else Path(output)
    refuse_overwriting([path, summary], [loaded.name])
    refuse_overwriting([summary], [corpus.source.path])
    with nullcontext() if summary is None else replacing_file(Path(summary)) as stream:
        if output is None:
            rows = [row.to_dict() for row in annotate_rows(corpus, predictor)]
        else:
            _refuse_docs(corpus, path)
            annotate_corpus(corpus, path, predictor, backend)
        if stream is not None:
            found = predictor.summary.to_json(loaded)
            stream.write(f"{json.dumps(found, indent=1)}\n".encode())
    if foreign := predictor.summary.skipped[FOREIGN]:
        logger.warning(
            f"{foreign:,} row(s) have no prediction, since they are not in "
            f"{show_language(loaded.language)}. If the model can read them, give "
            "--any-language."
        )
    if logger.isEnabledFor(logging.INFO):
        logger.info("%s", predictor.summary.to_text(loaded, predictor.finder))
    return rows


class RowPredictor:
    """The `Annotator` of `predict`. It tallies the finished rows in `summary`."""

    def __init__(
        self, model: LoadedClassifier, explain: bool, min_confidence: float
    ) -> None:
        self.model, self._explain, self._min_confidence = model, explain, min_confidence
        self.summary = Summary(())
        self.finder = PartFinder("xx")

    def name_columns(self, is_pair: bool) -> Sequence[str]:
        return ADDED_COLUMNS[: 2 + self._explain]

    def check_texts(self, texts: Sequence[str]) -> None:
        lang = self.model.check_language(texts)
        self.finder = PartFinder(lang, self.model.training.get("pipeline"))
        self.summary = Summary(texts)

    def load_pipeline(self) -> Language:
        return self.model.reader

    def describe(self, nlp: Language, docs: Sequence[Doc], is_pair: bool) -> list[Any]:
        """Return each doc's labels, confidence, reasons and unfamiliarity, or why it is skipped."""
        model, items = self.model, list(map(read_input, docs))
        results: list[Any] = [
            BLANK if is_blank(x) else FOREIGN if model.is_foreign(x.joined) else None
            for x in items
        ]
        kept = [i for i, skipped in enumerate(results) if not skipped]
        phrases = self.finder.find([items[i] for i in kept]) if self._explain else []
        scored = model.score(docs[i] for i in kept)
        for i, scores, found in zip_longest(kept, scored, phrases):
            reasons = find_reasons(model, items[i], scores, found) if found else []
            results[i] = [*model.decide(scores), reasons, docs[i]._.get(UNFAMILIAR)]
        return results

    def make_cells(
        self, row: Row, columns: Sequence[str], description: Any
    ) -> list[Any]:
        """Count one result of `describe`, and turn it into the added cells."""
        if isinstance(description, str):
            self.summary.skipped[description] += 1
            return [None] * len(self.name_columns(False))
        labels, confidence, reasons, is_unfamiliar = description
        self.summary.unfamiliar.update([is_unfamiliar])
        if (confidence := round(confidence, 4)) < self._min_confidence:
            self.summary.skipped[DOUBTFUL] += 1
            return [None, FloatCell(confidence), *[None] * self._explain]
        self.summary.rows += 1
        self.summary.labels.update(labels)
        self.summary.decided_by_name += any("name_decides" in x for x in reasons)
        is_list = self.model.multi_label or not labels
        prediction = list(labels) if is_list else as_text(labels[0])
        return [prediction, FloatCell(confidence), *[reasons] * self._explain]

    def fingerprint(self) -> str:
        lang = self._explain and self.finder.lang
        return self.model.fingerprint((lang, self.model.reads_any_language, UNFAMILIAR))

    def wanted_device(self) -> str:
        return self.model.device

    def with_absolute_paths(self) -> Self:
        return self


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
