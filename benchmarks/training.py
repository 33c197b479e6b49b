"""Time training steps: the unpadded pass against transformers' own.

python -m benchmarks.training DATA

A step is a forward and a backward pass over 32 rows, with dropout. The baseline splits
those rows into sub-batches of similar length, so it pads little.
"""

import random
import time
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import typer
from transformers import AutoModel, AutoTokenizer

from spacy_normnet.base.inputs import TextInput
from spacy_normnet.models import passes
from spacy_normnet.models.passes import skipping_padding
from spacy_normnet.textcat.plm_tuning import HeadClassifier

from .corpora import training_reviews
from .measuring import Targets, save_results

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 32
DROPOUT = 0.1
LEAST_SPEEDUP = 1.2
METHODS = ("transformers", "unpadded")


def news_pairs(data: Path) -> list[TextInput]:
    """Read MRPC's training pairs, in a fixed random order."""
    lines = (data / "mrpc/train.tsv").read_text(encoding="utf-8-sig").splitlines()[1:]
    random.Random(0).shuffle(lines)
    return [TextInput(*line.split("\t")[3:5]) for line in lines]


def time_steps(
    classifier: HeadClassifier, rows: Sequence[TextInput], method: str
) -> float:
    """Measure the CPU seconds for the gradients of all batches, without an optimizer."""
    with patch.object(passes, "has_fast_path", return_value=method == "unpadded"):
        classifier._passes = None  # It has chosen its kind of pass.
        before = time.process_time()
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            classifier.learn(batch, [[1.0, 0.0]] * len(batch), DROPOUT)
            classifier.checkpoint.model.zero_grad()
        return time.process_time() - before


def compare_shared_encoder(model: str, texts: Sequence[str]) -> float:
    """Give the speed of one unpadded batch over that of two length-sorted halves."""
    network = AutoModel.from_pretrained(model).train()
    tokenizer = AutoTokenizer.from_pretrained(model)

    def time_batches(batches: Sequence[Sequence[str]]) -> float:
        before = time.process_time()
        for batch in batches:
            inputs = tokenizer(list(batch), padding=True, return_tensors="pt")
            network(**inputs).last_hidden_state.sum().backward()
        return time.process_time() - before

    steps = [sorted(texts[i : i + BATCH], key=len) for i in range(0, len(texts), BATCH)]
    halves = [x[i : i + BATCH // 2] for x in steps for i in (0, BATCH // 2)]
    baseline = time_batches(halves)
    with skipping_padding(network, tokenizer):
        return baseline / time_batches(steps)


def main(data: Path, model: str = MODEL, steps: int = 3, rounds: int = 3) -> None:
    torch.set_num_threads(1)
    targets, results = Targets(), {}
    for name, task, rows in [
        ("Review sentences", "text", list(map(TextInput, training_reviews(data)))),
        ("News pairs", "inference", news_pairs(data)),
    ]:
        classifier = HeadClassifier(model, None, "cpu", 512, task, mean_pooling=False)
        classifier.initialize(["0", "1"])
        seconds: dict[str, list[float]] = {method: [] for method in METHODS}
        for method in METHODS:
            time_steps(classifier, rows[-BATCH:], method)  # Warm up.
        for _ in range(rounds):
            for method in METHODS:
                seconds[method].append(
                    time_steps(classifier, rows[: steps * BATCH], method)
                )
        for method, times in seconds.items():
            print(
                f"{name}, {method}: {np.median(times) / steps:.2f} CPU seconds a step"
            )
        ratios = np.array(seconds["transformers"]) / seconds["unpadded"]
        label = f"{name}, speed ({ratios.min():.2f} to {ratios.max():.2f})"
        targets.at_least(label, float(np.median(ratios)), LEAST_SPEEDUP)
        results[name] = float(np.median(ratios))
    texts = training_reviews(data)[: steps * BATCH]
    ratios = np.array([compare_shared_encoder(model, texts) for _ in range(rounds)])
    label = f"Shared encoder, speed ({ratios.min():.2f} to {ratios.max():.2f})"
    targets.at_least(label, float(np.median(ratios)), LEAST_SPEEDUP)
    if model == MODEL:
        save_results("training", results | {"Shared encoder": float(np.median(ratios))})
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
