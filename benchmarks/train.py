"""Time `train` on 2,500 short rows, again with its cache, and with many rows or labels.

python -m benchmarks.train DATA [--setting crisis] [--no-large] [--no-labels]

Each measurement is of a whole command, start-up included. The docs show the default
setting.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import typer

from .measuring import Targets, save_results

ROWS, NEW_ROWS, LABELLED = 2500, 500, 50


def main(
    data: Path, setting: str = "crisis", large: bool = True, labels: bool = True
) -> None:
    old, new = (
        list(map(json.loads, (data / "shift" / setting / x).read_bytes().splitlines()))
        for x in ("train.jsonl", "ood_dev.jsonl")
    )
    old, targets = old[:ROWS], Targets()
    with tempfile.TemporaryDirectory() as scratch:

        def write(name: str, rows: list[Any]) -> Path:
            path = Path(scratch, f"{name}.jsonl")
            path.write_text("".join(f"{json.dumps(x)}\n" for x in rows))
            return path

        output = ["-o", Path(scratch, "model")]
        unlabelled = write("new", [{"text": x["text"]} for x in new[:NEW_ROWS]])
        options = [*output, "--new", unlabelled, "--cache", Path(scratch, "cache")]
        first, memory = run(write("old", old), *options)
        targets.at_most("Seconds", first, 300)
        targets.at_most("GB", memory, 2)
        labelled = write("labelled", new[:LABELLED])
        again, _ = run(write("old", old), *options, "--new", labelled)
        targets.at_most("Seconds to train again with labels", again, 30)
        frozen = [*output, "--new", unlabelled, "--learner", "embeddings"]
        quick, _ = run(write("old", old), *frozen)
        targets.at_most("Seconds for the embeddings learner", quick, 65)
        if setting == "crisis":
            results = {"rows": len(old), "seconds": first, "gigabytes": memory}
            save_results("train", results | {"cached": again, "embeddings": quick})
        if large:
            rows = [shuffle_words(x, seed) for seed in range(20) for x in old]
            seconds, memory = run(write("large", rows), *output, "--new", unlabelled)
            targets.at_most(
                f"Seconds for 50,000 rows, in {memory:.2f} GB", seconds, 1800
            )
            if setting == "crisis":
                results = {"rows": len(rows), "seconds": seconds, "gigabytes": memory}
                save_results("train_large", results)
        if labels:
            rows = [shuffle_words(x, seed) for seed in range(4) for x in old]
            rows = [x | {"label": f"L{i % 500}"} for i, x in enumerate(rows)]
            plain = ["--hide", "none", "--learner", "linear"]
            _, memory = run(write("labels", rows), *output, *plain)
            targets.at_most("GB for 10,000 rows with 500 labels", memory, 1.6)
            if setting == "crisis":
                save_results("train_labels", {"rows": len(rows), "gigabytes": memory})
    targets.exit()


def shuffle_words(row: dict[str, Any], seed: int) -> dict[str, Any]:
    """Make another text of the same length, which no cache has."""
    words = row["text"].split()
    random.Random(seed).shuffle(words)
    return row | {"text": " ".join(words)}


def run(*arguments: Any) -> tuple[float, float]:
    """Run `train`, and give its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "spacy_normnet", "train", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("train failed.")
    unit = 1e9 if sys.platform == "darwin" else 1e9 / 1024
    return time.perf_counter() - start, usage.ru_maxrss / unit


if __name__ == "__main__":
    typer.run(main)
