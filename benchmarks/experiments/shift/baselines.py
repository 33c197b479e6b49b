"""The baselines: what users would train otherwise, on the same rows.

Needs sentence-transformers, and for SetFit also setfit.
"""

import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import spacy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from spacy.training import Example as SpacyExample

from spacy_normnet.base.metrics import Array
from spacy_normnet.models.sentence_settings import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from spacy_normnet.training.learners import LearnerSettings
from spacy_normnet.training.learners.embeddings import EmbeddingLearner

from .plans import CACHE, GERMAN, SCORED, Plan, Row, Run, Sample, draw
from .train import measure

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTCAT_PASSES = 8
SETFIT_STEPS = 150
# SetFit's default takes time in the square of the rows, so it gets only so many.
FEW_ROWS = 64
_CHECKED_TEXTS = 8
_VECTOR_CS = (0.3, 1, 3, 10, 30, 100)


def run_baselines(names: Sequence[str], plan: Plan) -> None:
    for run in plan.selected():
        for name in names:
            if plan.result(f"{run.name}-{name}") is None:
                sample = draw(plan, run)
                scores = sample.score(sample.scored, BASELINES[name](run, sample))
                plan.save(f"{run.name}-{name}", scores)


def run_few_rows(plan: Plan) -> None:
    """Compare `train` with SetFit at its defaults, on the first draw of the short texts."""
    for run in plan.selected():
        name = f"{run.name}-few"
        if run.seed == 0 and run.setting in SCORED and plan.result(name) is None:
            sample = draw(plan, run)
            sample = sample._replace(train=sample.train[:FEW_ROWS])
            theirs = sample.score(sample.scored, setfit(run, sample, -1))
            plan.save(name, {"setfit": theirs, "train": measure(sample)["model"]})


def tfidf(run: Run, sample: Sample) -> Array:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    train = words.fit_transform(_texts(sample.train))
    model = fit_regression(sample, train, (1, 10, 100))
    return np.asarray(model.predict_proba(words.transform(_texts(sample.scored))))


def embeddings(run: Run, sample: Sample) -> Array:
    """Fit logistic regression on standardized sentence vectors."""
    train, scored = embed_standardized(run, sample.train, sample.scored)
    return np.asarray(fit_regression(sample, train).predict_proba(scored))


def textcat(run: Run, sample: Sample) -> Array:
    """Train spaCy's default model, and keep the pass that does best on a tenth of the rows."""
    spacy.util.fix_random_seed(run.seed)
    nlp = spacy.blank("de" if run.setting == GERMAN else "en")
    pipe: Any = nlp.add_pipe("textcat_multilabel" if sample.multi_label else "textcat")
    labels = sample.labels

    def predict(rows: Sequence[Row]) -> Array:
        docs = nlp.pipe(_texts(rows))
        return np.array([[doc.cats[x] for x in labels] for doc in docs])

    def cats(row: Row) -> dict[str, bool]:
        own = row["label"] if sample.multi_label else [row["label"]]
        return {label: label in own for label in labels}

    held_out, rows = np.split(np.array(sample.train), [len(sample.train) // 10])
    examples = [
        SpacyExample.from_dict(nlp.make_doc(x["text"]), {"cats": cats(x)}) for x in rows
    ]
    optimizer, passes = nlp.initialize(lambda: examples), []
    for _ in range(TEXTCAT_PASSES):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 32):
            nlp.update(batch, sgd=optimizer, drop=0.1)
        f1 = sample.score(held_out.tolist(), predict(held_out.tolist()))["f1"]
        passes.append((f1, pipe.to_bytes()))
    pipe.from_bytes(max(passes)[1])
    return predict(sample.scored)


def setfit(run: Run, sample: Sample, steps: int = SETFIT_STEPS) -> Array:
    """Train SetFit for some steps, or with -1 on all pairs of rows, which is its default."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained(
        MULTILINGUAL_ENCODER if run.setting == GERMAN else MINILM,
        head_params={"class_weight": "balanced"},
        multi_target_strategy="one-vs-rest" if sample.multi_label else None,
    )
    labels = sample.encode(sample.train).astype(int).tolist()
    rows = Dataset.from_dict({"text": _texts(sample.train), "label": labels})
    arguments = TrainingArguments(
        str(CACHE / "setfit"),
        max_steps=steps,
        save_strategy="no",
        report_to="none",
        seed=run.seed,
    )
    Trainer(model, arguments, rows).train()
    return np.asarray(model.predict_proba(_texts(sample.scored), as_numpy=True))


BASELINES: dict[str, Callable[[Run, Sample], Array]] = {
    "tfidf": tfidf,
    "e5": embeddings,
    "textcat": textcat,
    "setfit": setfit,
}


def _texts(rows: Sequence[Row]) -> list[str]:
    return [x["text"] for x in rows]


def fit_regression(sample: Sample, train: Any, cs: Sequence[float] = _VECTOR_CS) -> Any:
    """Fit class-balanced logistic regression, with C chosen by 3-fold cross-validation."""
    model = LogisticRegression(class_weight="balanced", solver="newton-cg")
    grid = {"C": cs}
    if sample.multi_label:
        model, grid = OneVsRestClassifier(model), {"estimator__C": cs}
    search = GridSearchCV(model, grid, scoring="f1_macro", cv=3)
    return search.fit(train, sample.encode(sample.train)).best_estimator_


def embed_standardized(run: Run, *parts: Sequence[Row]) -> list[Array]:
    """Return each part's vectors, centred and scaled to a mean length of 1 by the first's."""
    vectors = [embed(run, rows) for rows in parts]
    # Unscaled, the vectors of E5 lie too close together for the default penalty.
    centre = vectors[0].mean(0)
    length = np.linalg.norm(vectors[0] - centre, axis=1).mean()
    return [(x - centre) / length for x in vectors]


def embed(run: Run, rows: Sequence[Row]) -> Array:
    """Take vectors from the benchmark's cache, and check some by sentence-transformers."""
    name = MULTILINGUAL_ENCODER if run.setting == GERMAN else DEFAULT_ENCODER
    (learner, reference), texts = _load(name), _texts(rows)
    vectors = learner.embed(texts)
    some = [i for i, x in enumerate(texts) if len(x) < 200][:_CHECKED_TEXTS]
    prompt = "query: " * (name == DEFAULT_ENCODER)
    expected = reference.encode(
        [prompt + texts[i] for i in some], normalize_embeddings=True
    )
    np.testing.assert_allclose(vectors[some], expected, atol=1e-4)
    return vectors


@cache
def _load(name: str) -> tuple[EmbeddingLearner, Any]:
    from sentence_transformers import SentenceTransformer

    learner = EmbeddingLearner(LearnerSettings("text", True, name, None, CACHE))
    return learner, SentenceTransformer(name)
