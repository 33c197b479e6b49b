"""The whole project on tiny random models and made-up data. Its figures mean nothing."""

import json
from itertools import cycle, product

from benchmarks.harness import SMOKE, save_tiny_model, write_texts

from .convert import convert
from .datasets import DATASETS
from .normalize import calibrate, normalize
from .plans import Plan, Run
from .report import write_report
from .train import train

_PLACES = ["Paris", "Tokyo", "Chicago", "Berlin", "Boston"]
_MEALS = list(product(_PLACES, ["soup", "coffee", "pasta"]))
_TEXTS = [f"We had the {dish} in {place}." for place, dish in _MEALS]
_LABELS = {
    "aspect": ["positive", "negative", "neutral"],
    "paraphrase": ["0", "1"],
    "inference": ["entailment", "neutral", "contradiction"],
    "rte": ["entailment", "not_entailment"],
}


def make_data() -> dict[str, str]:
    """Make a few rows under each file's name. `convert` goes by the content."""
    files = {}
    for name, dataset in DATASETS.items():
        labels = cycle(_LABELS.get(name, _LABELS[dataset.task]))
        rows = [
            {"id": place, "text": text, "label": next(labels)}
            | ({"aspect": dish} if dataset.task == "aspect" else {"pair": f"A {dish}."})
            for (place, dish), text in zip(_MEALS, _TEXTS, strict=True)
        ]
        tsv = ["\t".join(x) for x in (rows[0], *(row.values() for row in rows))]
        for file in (*dataset.train[:1], dataset.test[0]):
            lines = tsv if file.path.endswith(".tsv") else map(json.dumps, rows)
            files[file.path] = "\n".join(lines)
    return files


def smoke() -> None:
    write_texts(SMOKE, make_data())
    bert, bart = (save_tiny_model(kind, _TEXTS) for kind in ("bert", "bart"))
    # Each of the paper's methods once, and each task at least once.
    runs = (
        Run(bert, "mams", "tuning"),
        Run(bert, "rte", "prompt"),
        Run(bert, "rte", "both"),
        Run(bert, "mrpc", "subaug"),
        Run(bert, "rest14", "chunk", ratio=30),
        Run(bert, "rest14", "chunk"),
    )
    plan = Plan(
        "smoke",
        runs,
        SMOKE,
        epochs=1,
        scorer=bert,
        infiller=bart,
    )
    for step in (convert, calibrate, normalize, train):
        step(plan)
    write_report([plan], SMOKE / "results.md")
