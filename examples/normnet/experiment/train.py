"""Train each run, and evaluate it after its last step."""

import math
import shutil
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import spacy
import torch
from spacy.language import Language
from spacy.training import Example
from thinc.api import Config

import spacy_normnet
from benchmarks import harness
from benchmarks.measuring import describe_cpu
from spacy_normnet.io.binary import read_columns
from spacy_normnet.textcat.tasks import NOT_ENTAILMENT, to_two_way

from .datasets import DATASETS
from .normalize import read_examples, threshold
from .plans import LEARNERS, Plan, Run

CONFIG = Path(__file__).parents[2] / "learner.cfg"


def train(plan: Plan) -> None:
    """Run the paper's methods with `spacy train`."""
    for run in plan.pending():
        folder = plan.work / run.name
        if not (folder / "trained.json").exists():
            config = make_config(plan, run)
            facts = {
                "steps": config["training"]["max_steps"],
                "examples": len(harness.read_docs(Path(config["paths"]["train"]))),
                "mixed_precision": plan.mixed_precision,
                "cpu_minutes": harness.train(config, folder),
            }
            harness.write_json(folder / "trained.json", facts)
        result = run._asdict() | harness.read_json(folder / "trained.json")
        plan.save(
            run.name, result | evaluate(plan, run, spacy.load(folder / "model-last"))
        )
        shutil.rmtree(folder)  # A run's checkpoints take up to 2 GB.


def train_default(plan: Plan) -> None:
    """Run `spacy_normnet.train` on each whole training file, and time it."""
    for run in plan.pending():
        folder = plan.work / run.name
        if not (folder / "trained.json").exists():
            started, used = time.perf_counter(), time.process_time()
            meta = spacy_normnet.train(
                plan.corpus(run.dataset, "train"),
                folder / "model",
                seed=run.seed,
                **LEARNERS[run.method],
            ).meta["normnet_training"]
            facts = {key: meta[key] for key in ("encoder", "hide", "steps")} | {
                "minutes": round((time.perf_counter() - started) / 60, 1),
                "cpu_minutes": round((time.process_time() - used) / 60, 1),
                "threads": torch.get_num_threads(),
                "cpu": describe_cpu(),
            }
            harness.write_json(folder / "trained.json", facts)
        result = run._asdict() | harness.read_json(folder / "trained.json")
        plan.save(run.name, result | evaluate(plan, run, spacy.load(folder / "model")))


def make_config(plan: Plan, run: Run) -> Config:
    dataset = DATASETS[run.dataset]
    size = sum(plan.facts(run.dataset, "train")["labels"].values())
    # SubAug has more examples, but gets the same number of steps.
    epoch = math.ceil(size / dataset.batch_size)
    part = "subaug" if run.method == "subaug" else "train"
    overrides: dict[str, Any] = {
        "paths.train": str(plan.corpus(run.dataset, part)),
        "paths.dev": str(plan.corpus(run.dataset, "train")),
        "paths.cache": plan.cache,
        "components.learner.factory": "plm_tuning"
        if run.method == "tuning"
        else "plm_prompt",
        "components.learner.normalized": run.method in ("core", "chunk"),
        "components.learner.consistency": float(run.method == "both"),
        "components.learner.model.name": run.model,
        "components.learner.model.task": dataset.task,
        "components.learner.model.mixed_precision": plan.mixed_precision,
        "training.seed": run.seed,
        "training.batcher.size": dataset.batch_size,
        "training.max_steps": plan.epochs * epoch,
        "training.eval_frequency": plan.epochs * epoch,
        # spaCy wants a dev corpus, but no checkpoint is chosen by it.
        "corpora.dev.limit": dataset.batch_size,
    }
    if run.method == "tuning":  # The paper uses BERT's own head.
        overrides["components.learner.model.mean_pooling"] = False
    config = spacy.util.load_config(CONFIG, overrides)
    if run.is_normalized:
        rule = "core" if run.method == "core" else "chunk"
        config["components"]["normnet"].update(
            threshold=threshold(plan, run), replace=rule, speed="exact"
        )
        config["components"]["normnet"]["model"].update(plan.scorer_settings)
    else:
        keep_last_component(config)
    return config


def keep_last_component(config: Config) -> None:
    """Drop the parser and normnet from a config, for a classifier of raw text."""
    last = config["nlp"]["pipeline"][-1]
    config["nlp"]["pipeline"] = [last]
    config["components"] = {last: config["components"][last]}
    config["training"]["frozen_components"] = []
    config["initialize"]["before_init"] = None


def evaluate(plan: Plan, run: Run, nlp: Language) -> dict[str, Any]:
    """Score each test set, and note under `right` which of its rows are predicted right."""
    if run.method == "both":
        nlp.select_pipes(enable="learner")
    tests, right = {}, {}
    for name in plan.tested_on(run.dataset):
        examples = list(read_examples(plan, nlp, plan.corpus(name, "test")))
        docs = nlp.pipe([example.predicted for example in examples])
        examples = [
            Example(doc, eg.reference) for doc, eg in zip(docs, examples, strict=True)
        ]
        scores = nlp.pipeline[-1][1].score(examples)
        figures = {"accuracy": scores["cats_accuracy"], "f1": scores["cats_macro_f"]}
        # The aspects of one sentence are one group, and so are its variants in ARTS.
        groups: dict[str, str] = defaultdict(str)
        for example in examples:
            key = (
                read_columns(example.reference)["id"]
                if name == "arts"
                else example.text
            )
            groups[key] += str(int(_is_right(example)))
        if name == "arts":
            figures["robustness"] = mean("0" not in x for x in groups.values())
        tests[name] = {key: round(100 * value, 2) for key, value in figures.items()}
        right[name] = " ".join(groups.values())
        cats = [example.predicted.cats for example in examples]
        harness.write_json(plan.work / "predictions" / f"{run.name}.{name}.json", cats)
    return {"tests": tests, "right": right}


def _is_right(example: Example) -> bool:
    gold, cats = example.reference.cats, example.predicted.cats
    if NOT_ENTAILMENT in (*gold, *cats):
        gold, cats = to_two_way(gold), to_two_way(cats)
    return bool(gold[max(cats, key=cats.__getitem__)] == 1)
