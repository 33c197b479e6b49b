"""Calibrate, score each text once, and augment, ahead of the runs that need it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.training import Example
from tqdm import tqdm

from benchmarks.harness import write_docs

from .datasets import DATASETS
from .plans import Plan, Run

_CALIBRATION_TEXTS = 5000


def calibrate(plan: Plan) -> None:
    for run in _runs_with_normnet(plan):
        if plan.result(_threshold_name(run)) is None:
            nlp = _load(plan)
            examples = read_examples(plan, nlp, plan.corpus(run.dataset, "train"))
            # A sentence comes once for each of its aspects, but should count once.
            texts = {example.text: example.predicted for example in examples}
            docs = nlp.pipe(list(texts.values())[:_CALIBRATION_TEXTS])
            value = nlp.get_pipe("normnet").calibrate(docs, run.ratio / 100)
            plan.save(_threshold_name(run), {"threshold": value})


def threshold(plan: Plan, run: Run) -> float:
    return plan.result(_threshold_name(run))["threshold"]


def normalize(plan: Plan) -> None:
    """Fill the score cache. What is there already is only parsed."""
    scored: set[Path] = set()
    for run in _runs_with_normnet(plan):
        dataset, train = DATASETS[run.dataset], plan.corpus(run.dataset, "train")
        nlp, files = _load(plan, threshold(plan, run)), [train]
        if run.method in ("core", "chunk"):
            files += [plan.corpus(name, "test") for name in dataset.tested_on]
        for file in sorted(set(files) - scored):
            docs = [example.predicted for example in read_examples(plan, nlp, file)]
            bar = tqdm(nlp.pipe(docs), file.name, len(docs), delay=2, mininterval=10)
            for _ in bar:
                pass
            scored.add(file)
        augmented = plan.corpus(run.dataset, "subaug")
        if run.method == "subaug" and not augmented.exists():
            make = spacy.registry.augmenters.get("spacy-normnet.SubAug.v1")
            examples = read_examples(
                plan, nlp, train, make(plan.infiller, dataset.candidates)
            )
            bar = tqdm(examples, augmented.name, delay=2, mininterval=10)
            write_docs(augmented, (example.reference for example in bar))


def read_examples(
    plan: Plan, nlp: Language, path: Path, augmenter: Any = None
) -> Iterator[Example]:
    make = spacy.registry.readers.get("spacy-normnet.Corpus.v1")
    return make(path, augmenter=augmenter, cache=plan.cache)(nlp)


def _runs_with_normnet(plan: Plan) -> list[Run]:
    return [
        run for run in plan.pending() if run.is_normalized or run.method == "subaug"
    ]


def _threshold_name(run: Run) -> str:
    return f"thresholds/{run.dataset}-{run.ratio}"


def _load(plan: Plan, value: float | None = None) -> Language:
    """Load a pipeline with the paper's rule, so that SubAug substitutes whole chunks."""
    nlp = spacy.load("en_core_web_sm", exclude=["lemmatizer"])
    config = {"threshold": value, "replace": "chunk", "model": plan.scorer_settings}
    nlp.add_pipe("normnet", config=config | {"speed": "exact"})
    return nlp
