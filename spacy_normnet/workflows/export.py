"""The `export` function: save a classifier so that it runs without torch or transformers."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokenizer import Tokenizer  # type: ignore[import-not-found]

from ..base.files import refuse_overwriting
from ..base.inputs import TextInput
from ..base.metrics import Array, decide
from ..base.pipelines import check_pipeline_output, make_blank, save_pipeline
from ..base.progress import progress
from ..io.columns import Columns
from ..io.loading import Data
from ..models.bert import has_fast_path
from ..models.exported import POOLINGS, ExportedEncoder
from ..models.int8 import build_graph, read_sample
from ..models.sentences import SentenceEncoder
from ..textcat.embeddings import EmbeddingClassifier, ExportedClassifier
from ..textcat.linear import LinearClassifier
from .bulk.corpus import draw_sample
from .model import EXPORT_KEY, LoadedClassifier, ModelSource, is_blank, open_corpus
from .requirements import list_requirements, write_requirements

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1

_ARCHITECTURE = "spacy-normnet.ExportedClassifier.v1"
_LEAST_AGREEMENT = 0.99
_CHECKED_ROWS, _ROWS_AT_ONCE = 2000, 256
# What a user may have written in the meta. All else is spaCy's own, or tells of the data.
_KEPT_META = ("name", "version", "description", "author", "email", "url", "license")


def export(
    model: ModelSource,
    output: str | os.PathLike[str],
    *,
    data: Data | None = None,
    precision: str = "auto",
    column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
) -> Path:
    """Save a copy of a model from `train` that runs without torch or transformers.

    The encoder becomes a graph for ONNX Runtime. The folder also gets a requirements.txt,
    and none of what `train` noted about the data.

    model (ModelSource): A pipeline from `train`, loaded or by folder or name.
    output (str | PathLike): The folder to write, for `spacy.load`.
    data (Data | None): Rows on which the copy is compared with the original. Without
        them, it is compared on some general sentences.
    precision (str): "int8", "float32", or "auto" for int8 if that agrees on 99% of the rows.
    column, pair_column, aspect_column, format, encoding: As for `predict`.
    RETURNS (Path): The folder. Its `meta["normnet_export"]` has the precision and agreement.

    Example:
        >>> import tempfile
        >>> import spacy
        >>> from spacy_normnet import export, train
        >>> labels = enumerate(["good", "bad"] * 20)
        >>> rows = [{"text": f"Meal {i} was {x}.", "label": x} for i, x in labels]
        >>> nlp = train(rows, learner="linear", hide="none")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     light = spacy.load(export(nlp, folder))
        >>> light("It was good.").cats == nlp("It was good.").cats
        True
    """
    if precision not in ("auto", "int8", "float32"):
        raise ValueError(f"Unknown precision '{precision}'. Use auto, int8 or float32.")
    check_pipeline_output(path := Path(output))
    refuse_overwriting(
        [path], [x for x in (model, data) if isinstance(x, str | os.PathLike)]
    )
    loaded = LoadedClassifier(model)
    if (original := loaded.linear) is None or len(loaded.nlp.pipeline) > 1:
        raise ValueError(
            "export takes a pipeline from `train`, whose only component is its classifier. "
            f"This one has: {', '.join(loaded.nlp.pipe_names) or 'none'}."
        )
    items = []
    if data is not None:
        columns = Columns(column, None, pair_column, aspect_column)
        corpus = open_corpus(loaded, data, columns, format, encoding)
        rows, _ = draw_sample(corpus.read(), _CHECKED_ROWS)
        if not (items := [x for x in map(corpus.read_input, rows) if not is_blank(x)]):
            raise ValueError("The data has no text on which to compare the models.")

    classifier, facts = original, {"precision": "float32", "agreement": 1.0}
    if isinstance(original, EmbeddingClassifier):
        classifier, facts = _convert_checked(original, items, precision)
    nlp = _make_pipeline(loaded, classifier)
    requirements = list_requirements(has_encoder=classifier is not original)
    nlp.meta["requirements"] = requirements
    nlp.meta[EXPORT_KEY] = {
        "version": FORMAT_VERSION,
        "language": loaded.language,
        "multilingual": loaded.is_multilingual,
        **facts,
    }
    save_pipeline(
        nlp, path, add=lambda folder: write_requirements(folder, requirements)
    )
    logger.info(
        f"Saved '{path}'. To run it elsewhere: pip install -r {path / 'requirements.txt'}"
    )
    return path


def _convert_checked(
    original: EmbeddingClassifier, items: Sequence[TextInput], precision: str
) -> tuple[ExportedClassifier, dict[str, Any]]:
    """Convert a classifier at the first precision that agrees, and say how well that does.

    On the user's rows, agreement is the fraction of equal predictions. General sentences are
    near ties for most models, so there it is the overlap of the probabilities instead.
    """
    encoder = original.encoder
    if not isinstance(encoder, SentenceEncoder):
        raise ValueError("This model has been exported already. Give the original.")
    model, pooling = encoder.checkpoint.model, encoder.settings.pooling
    if not (has_fast_path(model) and pooling in POOLINGS):
        raise ValueError(
            "export supports BERT, DistilBERT, RoBERTa, XLM-R and DeBERTa-v3 encoders with "
            f"mean or cls pooling. This one is a {model.config.model_type}, with {pooling}."
        )
    checked = items or _make_sample(original.task.needs)
    expected, is_multi = _predict(original, checked), original.multi_label
    for each in ("int8", "float32") if precision == "auto" else (precision,):
        classifier = _convert(original, encoder, each == "int8")
        found = _predict(classifier, checked)
        if items:
            are_equal = decide(found, is_multi) == decide(expected, is_multi)
            agreement = float(are_equal.reshape(len(items), -1).all(1).mean())
        else:
            agreement = float(1 - abs(found - expected).max(1).mean())
        where = (
            f"{len(items):,} rows"
            if items
            else "general sentences; --data gives your own"
        )
        log = logger.info if agreement >= _LEAST_AGREEMENT else logger.warning
        log(f"In {each}, it agrees with the original to {agreement:.1%}, on {where}.")
        if agreement >= _LEAST_AGREEMENT:
            break
    return classifier, {"precision": each, "agreement": agreement}


def _convert(
    original: EmbeddingClassifier, encoder: SentenceEncoder, is_int8: bool
) -> ExportedClassifier:
    """Return a classifier with the same heads, and the encoder as a graph."""
    graph, tables = build_graph(
        encoder.checkpoint, "export", is_int8, has_patches=False
    )
    classifier = ExportedClassifier()
    vars(classifier).update(vars(original))
    tables = tables.to_int8() if is_int8 else tables
    classifier.encoder = ExportedEncoder(graph, tables, encoder.make_cutter())
    return classifier


def _predict(classifier: LinearClassifier, items: Sequence[TextInput]) -> Array:
    rows: list[list[float]] = []
    with progress(len(items), "Comparing") as bar:
        for start in range(0, len(items), _ROWS_AT_ONCE):
            rows += classifier.predict(some := items[start : start + _ROWS_AT_ONCE])
            bar.update(len(some))
    return np.array(rows)


def _make_sample(needs: str | None) -> list[TextInput]:
    """Make inputs of general sentences. An aspect is a sentence's longest word."""
    texts = read_sample()
    if needs == "pair":
        return list(map(TextInput, texts, texts[1:]))
    words = (max(text.split(), key=len) for text in texts)
    spans = (
        (x.index(y), x.index(y) + len(y)) for x, y in zip(texts, words, strict=True)
    )
    return [
        TextInput(text, aspect=span if needs else None)
        for text, span in zip(texts, spans, strict=True)
    ]


def _make_pipeline(loaded: LoadedClassifier, classifier: LinearClassifier) -> Language:
    """Put a classifier into a new pipeline, whose vocab has seen no text."""
    # A tokenizer such as the Japanese one needs libraries, and the classifier reads no tokens.
    is_plain = type(loaded.nlp.tokenizer) is Tokenizer
    nlp = make_blank(loaded.nlp.lang or "xx" if is_plain else "xx")
    name = loaded.nlp.pipe_names[0]
    old: Any = loaded.nlp.get_pipe(name)
    model: dict[str, Any]
    factory, model = "linear_classifier", {"task": classifier.task.name}
    if isinstance(classifier, ExportedClassifier):
        factory = "embedding_classifier"
        model |= {"@architectures": _ARCHITECTURE, "joint": classifier.joint}
    component: Any = nlp.add_pipe(factory, name, config={"model": model})
    component.adopt(classifier, old.temperatures, old.familiarity)
    nlp.meta.update({key: loaded.nlp.meta[key] for key in _KEPT_META})
    return nlp
