"""Calibrate, score each text once, and augment, ahead of the cells that need it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.training import Example
from tqdm import tqdm

from .datasets import DATASETS
from .plans import Cell, Plan
from .storage import read_json, write_docs, write_json

_CALIBRATION_TEXTS = 5000


def calibrate(plan: Plan) -> None:
    for cell in _cells_with_normnet(plan):
        if not _threshold_file(plan, cell).exists():
            nlp = _load(plan)
            examples = read_examples(plan, nlp, plan.corpus(cell.dataset, "train"))
            # A sentence comes once for each of its aspects, but should count once.
            texts = {example.text: example.predicted for example in examples}
            docs = nlp.pipe(list(texts.values())[:_CALIBRATION_TEXTS])
            value = nlp.get_pipe("normnet").calibrate(docs, cell.ratio / 100)
            write_json(_threshold_file(plan, cell), {"threshold": value})


def threshold(plan: Plan, cell: Cell) -> float:
    return read_json(_threshold_file(plan, cell))["threshold"]


def normalize(plan: Plan) -> None:
    """Fill the score cache. What is there already is only parsed."""
    scored: set[Path] = set()
    for cell in _cells_with_normnet(plan):
        dataset, train = DATASETS[cell.dataset], plan.corpus(cell.dataset, "train")
        files = [train]
        if cell.is_normalized:
            files.append(plan.corpus(cell.dataset, "dev"))
            files += [plan.corpus(name, "test") for name in dataset.tested_on]
        for file in sorted(set(files) - scored):
            nlp = _load(plan, threshold(plan, cell))
            docs = [example.predicted for example in read_examples(plan, nlp, file)]
            for _ in tqdm(
                nlp.pipe(docs), file.name, len(docs), delay=2, mininterval=10
            ):
                pass
            scored.add(file)
        augmented = plan.corpus(cell.dataset, "subaug")
        if cell.method == "subaug" and not augmented.exists():
            make = spacy.registry.augmenters.get("spacy-normnet.SubAug.v1")
            nlp = _load(plan, threshold(plan, cell))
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


def _cells_with_normnet(plan: Plan) -> list[Cell]:
    return [
        cell for cell in plan.pending() if cell.is_normalized or cell.method == "subaug"
    ]


def _threshold_file(plan: Plan, cell: Cell) -> Path:
    return plan.results / f"thresholds/{cell.dataset}-{cell.ratio}.json"


def _load(plan: Plan, value: float | None = None) -> Language:
    """With the paper's rule, so that SubAug substitutes whole chunks."""
    nlp = spacy.load("en_core_web_sm", exclude=["lemmatizer"])
    config = {"threshold": value, "replace": "chunk", "model": plan.scorer_settings}
    nlp.add_pipe("normnet", config=config)
    return nlp
