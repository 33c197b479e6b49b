"""Train each cell with `spacy train`, and evaluate its best checkpoint."""

import math
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.train import train as spacy_train
from spacy.training import Example
from thinc.api import Config

from spacy_normnet.formats.docbin import read_columns

from .datasets import DATASETS
from .normalize import read_examples, threshold
from .plans import Cell, Plan
from .storage import read_docs, read_json, write_json

CONFIG = Path(__file__).parents[2] / "learner.cfg"


def train(plan: Plan) -> None:
    for cell in plan.pending():
        folder = plan.work / cell.name
        if not (folder / "trained.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            config, start = make_config(plan, cell), time.process_time()
            config.to_disk(folder / "config.cfg", interpolate=False)
            spacy_train(folder / "config.cfg", folder)
            facts = {"steps": config["training"]["max_steps"]}
            facts["examples"] = len(read_docs(Path(config["paths"]["train"])))
            facts["mixed_precision"] = plan.mixed_precision
            facts["cpu_minutes"] = round((time.process_time() - start) / 60, 1)
            write_json(folder / "trained.json", facts)
        result = {**cell._asdict(), **read_json(folder / "trained.json")}
        write_json(
            plan.result(cell), result | evaluate(plan, cell, folder / "model-best")
        )
        shutil.rmtree(folder)  # A cell's checkpoints take up to 2 GB.


def make_config(plan: Plan, cell: Cell) -> Config:
    dataset = DATASETS[cell.dataset]
    size = sum(read_json(plan.facts(cell.dataset, "train"))["labels"].values())
    # SubAug has more examples, but gets the same number of steps.
    epoch = math.ceil(size / dataset.batch_size)
    part = "subaug" if cell.method == "subaug" else "train"
    overrides: dict[str, Any] = {
        "paths.train": str(plan.corpus(cell.dataset, part)),
        "paths.dev": str(plan.corpus(cell.dataset, "dev")),
        "paths.cache": plan.cache,
        "components.learner.factory": "plm_tuning"
        if cell.method == "tuning"
        else "plm_prompt",
        "components.learner.normalized": cell.is_normalized,
        "components.learner.model.name": cell.model,
        "components.learner.model.task": dataset.task,
        "components.learner.model.mixed_precision": plan.mixed_precision,
        "training.seed": cell.seed,
        "training.batcher.size": dataset.batch_size,
        "training.max_steps": plan.epochs * epoch,
        "training.eval_frequency": epoch,
    }
    config = spacy.util.load_config(CONFIG, overrides)
    if cell.is_normalized:
        config["components"]["normnet"].update(
            threshold=threshold(plan, cell), replace=cell.method
        )
        config["components"]["normnet"]["model"].update(plan.scorer_settings)
    else:
        config["nlp"]["pipeline"] = ["learner"]
        config["components"] = {"learner": config["components"]["learner"]}
        config["training"]["frozen_components"] = []
        config["initialize"]["before_init"] = None
    return config


def evaluate(plan: Plan, cell: Cell, pipeline: Path) -> dict[str, Any]:
    nlp = spacy.load(pipeline)
    tests = {}
    for name in DATASETS[cell.dataset].tested_on:
        examples = list(read_examples(plan, nlp, plan.corpus(name, "test")))
        docs = nlp.pipe([example.predicted for example in examples])
        examples = [
            Example(doc, eg.reference) for doc, eg in zip(docs, examples, strict=True)
        ]
        scores = nlp.get_pipe("learner").score(examples)
        figures = {"accuracy": scores["cats_accuracy"], "f1": scores["cats_macro_f"]}
        if name == "arts":
            ids = [read_columns(example.reference)["id"] for example in examples]
            figures["robustness"] = aspect_robustness(ids, map(_is_right, examples))
        tests[name] = {key: round(100 * value, 2) for key, value in figures.items()}
    dev = round(100 * nlp.meta["performance"]["cats_accuracy"], 2)
    return {"dev_accuracy": dev, "tests": tests}


def aspect_robustness(ids: Iterable[str], is_right: Iterable[bool]) -> float:
    """The share of ARTS's originals that are right together with all their variants."""
    groups: dict[str, bool] = {}
    for original, outcome in zip(ids, is_right, strict=True):
        groups[original] = groups.get(original, True) and outcome
    return sum(groups.values()) / len(groups)


def _is_right(example: Example) -> bool:
    cats = example.predicted.cats
    return example.reference.cats[max(cats, key=cats.get)] == 1
