"""Time each scorer on the CPU, and compare its decisions with float32's.

python -m benchmarks.speed DATA [--texts documents] [--speed NAME]...

The one-pass rows need `python -m benchmarks.distill DATA` first.
"""

from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import typer

from spacy_normnet.pipeline.config import DEFAULT_MODEL
from spacy_normnet.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.scoring.one_pass import OnePassScorer
from spacy_normnet.scoring.speeds import SPEEDS

from .corpora import held_out_reviews, web_documents, web_text
from .distill import DISTILLED
from .measuring import Targets
from .plot import plot_cascade
from .workload import BASELINE, Score, Workload, print_table, speed_ratios

MARGINS = (0.0, 0.2, 0.5, 1.0)
# A scorer, what it is measured against, and its least speed ratio and agreement.
SENTENCE_TARGETS = (
    ("exact", BASELINE, 1.5, 100),
    ("lean", "exact", 1.3, 100),
    ("lean", BASELINE, 2, 100),
    ("int8", BASELINE, 3, 99),
    ("one-pass, float32, margin 0", BASELINE, 25, 90),
    ("one-pass, int8, margin 0.2", BASELINE, 25, 90),
)
DOCUMENT_TARGETS = (("fast", "exact", 4, 98), ("faster", "exact", 7, 98))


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


def main(
    data: Path,
    texts: Literal["reviews", "web", "documents"] = "reviews",
    sentences: int = 512,
    documents: int = 12,
    rounds: int = 3,
    model: str = DEFAULT_MODEL,
    speed: list[str] | None = None,
    plot: Path | None = None,
) -> None:
    are_long = texts == "documents"
    if are_long:
        chosen = web_documents(data, "test")[:documents]
    else:
        chosen = (
            held_out_reviews(data) if texts == "reviews" else web_text(data, "test")
        )
    workload = Workload(chosen[:sentences], model)
    int8 = MaskedLMScorer(model, precision="int8")
    scorers = {name: workload.at_speed(name) for name in ("exact", *(speed or SPEEDS))}
    if not are_long:
        scorers["int8"] = int8.score
        if model == DEFAULT_MODEL and DISTILLED.exists():
            scorers |= one_pass_scorers(workload.threshold)
    seconds, scores = workload.race(scorers, rounds, with_baseline=not are_long)
    print_table(workload, seconds, scores)

    targets, exact = Targets(), next(iter(scores.values()))
    for name, other, least, agreement in (
        DOCUMENT_TARGETS if are_long else SENTENCE_TARGETS
    ):
        if name in scores:
            ratio = np.median(speed_ratios(seconds, name, other))
            targets.at_least(f"{name}, speed against {other}", ratio, least)
            agreed = workload.agreement(scores[name], exact)
            targets.at_least(f"{name}, agreement", agreed, agreement)
    if not are_long:
        error = np.nanmax(np.abs(scores["exact"] - exact))
        targets.at_most("float32, largest error", error, 0.001)
        alone = [s for p in workload.passages[:50] for s in int8.score([p])[0]]
        drift = np.nanmax(np.abs(np.array(alone, float) - scores["int8"][: len(alone)]))
        targets.at_most("int8, largest change without its batch", drift, 0.001)
    if plot is not None:
        points = {
            name: (np.median(speed_ratios(seconds, name)), workload.agreement(x, exact))
            for name, x in scores.items()
        }
        masked = {"float32": points["exact"], "int8": points["int8"]}
        cascades = {
            precision: {m: points[one_pass_name(precision, m)] for m in MARGINS}
            for precision in masked
        }
        plot_cascade(cascades, masked, plot)
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
