"""Time each value of `speed` on the CPU, and compare its decisions with `exact`'s.

python -m benchmarks.speed DATA [--texts sentences|tickets|documents] [--count N]

On sentences it also times the one-pass scorer, after `python -m benchmarks.distill DATA`.
Results are stored for the default model and count, and for the one-pass scorer on 512
sentences.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any, Literal

import numpy as np
import spacy
import torch
import typer

from spacy_normnet.base.pipe import DEFAULT_MODEL
from spacy_normnet.base.user_data import Protection
from spacy_normnet.component.finder import make_passage
from spacy_normnet.component.phrases.span_getters import get_rule
from spacy_normnet.component.replacer import Replacer
from spacy_normnet.models.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.models.scoring.one_pass import OnePassScorer
from spacy_normnet.models.scoring.passages import SPEEDS, Passage, PhraseScores
from spacy_normnet.models.scoring.runner import mean_losses
from spacy_normnet.models.scoring.windows import PassageTokenizer

from .baseline import SortedBatches
from .corpora import held_out_reviews, tickets, web_documents
from .distill import DISTILLED
from .measuring import Targets, save_results, time_in_turns

BASELINE = "transformers"
INT8 = "auto, int8"
# A scorer, what it is measured against, and its least speed ratio and agreement.
TARGETS = {
    "sentences": [
        ("exact", BASELINE, 1.25, 100),
        ("lean", "exact", 0.95, 100),
        (INT8, BASELINE, 2.8, 98),
    ],
    "tickets": [("auto", "exact", 3.8, 97), (INT8, "exact", 6, 97)],
    "documents": [("auto", "exact", 9.5, 96), (INT8, "exact", 12.5, 96)],
}
COUNTS = {"sentences": 128, "tickets": 12, "documents": 3}
ONE_PASS_COUNT = 512

Job = Callable[[], list[PhraseScores]]


def parse(texts: Sequence[str]) -> tuple[list[Passage], list[Passage]]:
    """Make passages with all phrases, and with only those that can get a slot."""
    replacer = Replacer(get_rule("core"), '"{name}"', Protection([], "protected"))
    whole, lean = [], []
    for doc in spacy.load("en_core_web_sm").pipe(texts):
        spans = list(doc.noun_chunks)
        whole.append(make_passage(doc, spans))
        lean.append(make_passage(doc, spans, replacer.can_replace(doc, spans)))
    return whole, lean


def make_jobs(
    exact: MaskedLMScorer, whole: list[Passage], lean: list[Passage], are_short: bool
) -> dict[str, Job]:
    """Load and warm up each scorer. A job goes from the passages to their scores."""
    names = ["exact", "lean", INT8] if are_short else ["exact", "auto", INT8, "fast"]
    checkpoint, scorers = exact.load(), {}
    for name in [*names, "faster", "fastest"]:
        speed, _, precision = name.partition(", ")
        scorer = MaskedLMScorer(exact.name, device="cpu", precision=precision or "auto")
        scorer.speed = SPEEDS[speed]
        scorer.adopt(checkpoint)
        scorers[name] = scorer
    if are_short and exact.name == DEFAULT_MODEL and DISTILLED.exists():
        for precision, margin in product(("float32", "int8"), (0, 0.5)):
            scorer = OnePassScorer(margin, device="cpu", precision=precision)
            scorer.from_disk(DISTILLED / "normnet/model")
            scorers[f"one pass, {precision}, margin {margin}"] = scorer

    jobs = {}
    for name, scorer in scorers.items():
        for threshold in (None, exact.shipped_threshold):
            scorer.score([Passage("The soup is cold.", [[(0, 8)]])], threshold)
        passages = lean if scorer.speed.skips else whole
        jobs[name] = partial(scorer.score, passages, exact.shipped_threshold)
    if are_short:
        pieces = PassageTokenizer(checkpoint.tokenizer, exact.window)
        run = SortedBatches(checkpoint, torch.device("cpu"), torch.float32)
        mean_losses(pieces.phrases(whole[:4]), run)
        jobs[BASELINE] = lambda: mean_losses(pieces.phrases(whole), run)
    return jobs


def compare_one_pass(
    seconds: dict[str, list[float]],
    results: dict[str, list[PhraseScores]],
    threshold: float,
) -> dict[str, Any]:
    """Compare each one-pass scorer with the transformers baseline, on all phrases.

    RETURNS (dict): For each scorer, its median speedup, the percentage of decisions that
        agree with the baseline's, and its mean absolute error in nats.
    """
    expected = np.array(list(chain(*results[BASELINE])), float)
    compared: dict[str, Any] = {"phrases": len(expected)}
    for name in [x for x in results if x.startswith("one pass")]:
        found = np.array(list(chain(*results[name])), float)
        compared[name.removeprefix("one pass, ")] = {
            "speedup": np.median(np.divide(seconds[BASELINE], seconds[name])),
            "agreement": 100 * np.mean((found > threshold) == (expected > threshold)),
            "mean_error": np.nanmean(np.abs(found - expected)),
        }
    return compared


def main(
    data: Path,
    texts: Literal["sentences", "tickets", "documents"] = "sentences",
    count: int | None = None,
    rounds: int = 1,
    model: str = DEFAULT_MODEL,
) -> None:
    if texts == "sentences":
        chosen = held_out_reviews(data)
    else:
        chosen = (tickets if texts == "tickets" else web_documents)(data, "test")
    whole, lean = parse(chosen[: count or COUNTS[texts]])
    exact = MaskedLMScorer(model, device="cpu")
    jobs = make_jobs(exact, whole, lean, texts == "sentences")
    seconds, results = time_in_turns(jobs, rounds)

    has_slot = [i in x.only for x in lean for i in range(len(x.phrases))]
    scores = {
        name: np.array(list(chain(*rows)), float)[has_slot]
        for name, rows in results.items()
    }
    decisions = {name: x > exact.shipped_threshold for name, x in scores.items()}
    agreements = {
        name: 100 * np.mean(x == decisions["exact"]) for name, x in decisions.items()
    }

    def ratio(name: str, other: str) -> float:
        return float(np.median(np.array(seconds[other]) / seconds[name]))

    words = sum(len(x.text.split()) for x in whole)
    print(
        f"{len(whole)} {texts}, {words} words, {sum(has_slot)} phrases can get a slot"
    )
    errors = {x: np.nanmean(np.abs(scores[x] - scores["exact"])) for x in jobs}
    stored = {
        "torch": torch.__version__.partition("+")[0],
        "phrases": sum(has_slot),
        "exact_words_per_second": words / np.median(seconds["exact"]),
        "scorers": {
            name: {
                "speedups": np.divide(seconds["exact"], seconds[name]).tolist(),
                "agreement": agreements[name],
                "mean_error": errors[name],
            }
            for name in jobs
        },
    }
    print("| Scorer | Words/s | Speed | Same decisions | Mean error |")
    for name in jobs:
        print(
            f"| {name} | {words / np.median(seconds[name]):.1f} "
            f"| {ratio(name, 'exact'):.2f} | {agreements[name]:.1f}% "
            f"| {errors[name]:.3f} |"
        )
    targets = Targets()
    for name, other, least, agreement in TARGETS[texts]:
        targets.at_least(f"{name}, speed against {other}", ratio(name, other), least)
        targets.at_least(f"{name}, agreement", agreements[name], agreement)
    if BASELINE in scores:
        error = np.nanmax(np.abs(scores["exact"] - scores[BASELINE]))
        targets.at_most("exact, largest error", error, 0.001)
        stored["baseline"] = {
            "speedup": ratio("exact", BASELINE),
            "int8_speedup": ratio(INT8, BASELINE),
            "largest_error": error,
        }
    if model == DEFAULT_MODEL and len(whole) == COUNTS[texts]:
        save_results(f"speed_{texts}", stored)
    if len(whole) == ONE_PASS_COUNT and any(x.startswith("one pass") for x in jobs):
        one_pass = compare_one_pass(seconds, results, exact.shipped_threshold)
        save_results("speed_one_pass", one_pass)
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
