"""python -m screening IDEA[:SEED] ..."""

import random
import sys
import time
from pathlib import Path

import numpy as np
import torch
from experiment.storage import read_json, write_json

from spacy_normnet.prompts.classifier import Step
from spacy_normnet.prompts.head import HeadClassifier
from spacy_normnet.prompts.tasks import Item
from spacy_normnet.training.schedules import warmup_decay

from .ideas import LABELS, Idea, Row, make_idea

STEPS, RATE = 300, 1.5e-4


def learn_consistently(model: HeadClassifier, idea: Idea, rows: list[Row]) -> None:
    """Both views learn the label, and each other's prediction."""
    model._ready_model().train().requires_grad_(True)
    views = []
    for view in (idea.train, idea.second):
        order, logits = zip(
            *model._passes([view(row) for row in rows], 0.1), strict=True
        )
        places = np.argsort(np.concatenate(order))
        views.append(torch.cat(logits)[places, 0].log_softmax(-1))
    gold = torch.tensor([LABELS.index(row["label"]) for row in rows])
    a, b = views
    fit = torch.nn.functional.nll_loss((a + b) / 2, gold, reduction="sum")
    (fit + ((a.exp() - b.exp()) * (a - b)).sum()).backward()
    model._unstepped += len(rows)


def train(idea: Idea, rows: list[Row]) -> HeadClassifier:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = HeadClassifier(name, None, "cpu", 128, "aspect")
    model.initialize(LABELS)
    queue: list[Row] = []
    size = 16 if idea.second else 32
    for _, rate in zip(range(STEPS), warmup_decay(RATE, STEPS), strict=False):
        if len(queue) < size:
            queue = idea.expand(rows)
            random.shuffle(queue)
        batch, queue = queue[:size], queue[size:]
        if idea.second:
            learn_consistently(model, idea, batch)
        else:
            gold = [[float(row["label"] == x) for x in LABELS] for row in batch]
            model.learn([idea.train(row) for row in batch], gold, 0.1)
        model.step(Step(rate, (0.9, 0.999), 1e-8, 0.01, 1.0))
    return model


def run(name: str, seed: int) -> None:
    start = time.process_time()
    data = read_json(Path("work/screening.json"))
    random.seed(seed)
    torch.manual_seed(seed)
    idea = make_idea(name, data["train"])
    model = train(idea, data["train"])
    result, kept = {"idea": name, "seed": seed}, {}
    for part in ("dev", "mams"):
        items: list[Item] = [idea.predict(row) for row in data[part]]
        kept[part] = model.predict(items)
        gold = [LABELS.index(row["label"]) for row in data[part]]
        result[part] = round(100 * np.mean(np.argmax(kept[part], 1) == gold), 1)
    result["cpu_minutes"] = round((time.process_time() - start) / 60, 1)
    write_json(Path(f"work/screening/{name}-{seed}.json"), kept)
    write_json(Path(f"results/screening/{name}-{seed}.json"), result)
    model.save(Path(f"work/screening/{name}-{seed}"))
    print(result, flush=True)


for argument in sys.argv[1:]:
    name, _, seed = argument.partition(":")
    run(name, int(seed or 0))
