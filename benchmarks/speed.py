"""Time each scorer on the CPU, and compare its decisions with float32's.

python -m benchmarks.speed DATA

The one-pass rows need `python -m benchmarks.distill DATA` first.
"""

import time
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import torch
import typer

from spacy_normnet.base.config import DEFAULT_MODEL
from spacy_normnet.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.scoring.one_pass import OnePassScorer

from .corpora import held_out_reviews, web_text
from .distill import DISTILLED
from .measuring import Targets
from .plot import plot_cascade
from .workload import BASELINE, Score, Workload, print_table, speed_ratios

MARGINS = (0.0, 0.2, 0.5, 1.0)
# The least speed ratio and percentage of agreement.
TARGETS = {
    "float32": (1.5, 100),
    "int8": (3, 99),
    "one-pass, float32, margin 0": (25, 90),
    "one-pass, int8, margin 0.2": (25, 90),
}


def one_pass_name(precision: str, margin: float) -> str:
    return f"one-pass, {precision}, margin {margin:g}"


def one_pass_scorers(threshold: float) -> dict[str, Score]:
    def score(scorer: OnePassScorer, margin: float, passages: list) -> list:
        scorer.margin = margin
        return scorer.score(passages, threshold)

    scorers = {}
    for precision in ("float32", "int8"):
        scorer = OnePassScorer(device="cpu", precision=precision)
        scorer.from_disk(DISTILLED / "normnet/model")
        for margin in MARGINS:
            scorers[one_pass_name(precision, margin)] = partial(score, scorer, margin)
    return scorers


def matrix_rate() -> float:
    """The best rate, in operations a second, of a large float32 product."""
    left, right, out = (torch.randn(3072, 3072) for _ in range(3))
    best = float("inf")
    for _ in range(10):
        start = time.perf_counter()
        torch.mm(left, right, out=out)
        best = min(best, time.perf_counter() - start)
    return 2 * 3072**3 / best


def matrix_operations(workload: Workload) -> int:
    """What the float32 path's products, attention included, take for this workload."""
    config = workload.checkpoint.model.config
    width, layers = config.hidden_size, config.num_hidden_layers
    inner = getattr(config, "intermediate_size", 4 * width)
    total = 0
    for passage in workload.passages:
        for variant in (
            v for phrase in workload.pieces.phrases(passage) for v in phrase
        ):
            pieces, masks = len(variant.ids), len(variant.positions)
            keys_and_values = 2 * width**2
            the_rest = 2 * width * (width + inner + pieces)
            total += layers * pieces * keys_and_values
            total += ((layers - 1) * pieces + masks) * the_rest
            total += masks * width * (width + config.vocab_size)
    return 2 * total


def main(
    data: Path,
    texts: Literal["reviews", "web"] = "reviews",
    sentences: int = 512,
    rounds: int = 3,
    model: str = DEFAULT_MODEL,
    plot: Path | None = None,
) -> None:
    chosen = held_out_reviews(data) if texts == "reviews" else web_text(data, "test")
    workload = Workload(chosen[:sentences], model)
    int8 = MaskedLMScorer(model, precision="int8")
    scorers: dict[str, Score] = {"float32": workload.exact.score, "int8": int8.score}
    if model == DEFAULT_MODEL and DISTILLED.exists():
        scorers |= one_pass_scorers(workload.threshold)
    seconds, scores = workload.race(scorers, rounds)
    print_table(workload, seconds, scores)
    rate, best = (
        matrix_operations(workload) / np.median(seconds["float32"]),
        matrix_rate(),
    )
    print(
        f"float32 reaches {rate / 1e9:.0f} of {best / 1e9:.0f} GFLOPS: {rate / best:.0%}"
    )

    exact = scores[BASELINE]
    points = {
        name: (
            np.median(speed_ratios(seconds, name)),
            workload.agreement(scores[name], exact),
        )
        for name in scorers
    }
    if plot is not None:
        cascades = {
            precision: {m: points[one_pass_name(precision, m)] for m in MARGINS}
            for precision in ("float32", "int8")
        }
        plot_cascade(cascades, {name: points[name] for name in cascades}, plot)
    targets = Targets()
    targets.at_most(
        "float32, largest error", np.abs(scores["float32"] - exact).max(), 0.001
    )
    alone = [
        s for p in workload.passages[:50] for s in int8.score([p])[0] if s is not None
    ]
    drift = np.abs(alone - scores["int8"][: len(alone)]).max()
    targets.at_most("int8, largest change without its batch", drift, 0.001)
    for name in (name for name in TARGETS if name in points):
        targets.at_least(f"{name}, speed", points[name][0], TARGETS[name][0])
        targets.at_least(f"{name}, agreement", points[name][1], TARGETS[name][1])
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
