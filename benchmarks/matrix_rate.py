"""How much of the CPU's matrix rate exact float32 scoring reaches.

python -m benchmarks.matrix_rate DATA

Scoring and one large product take short turns, because a shared machine's rate drifts.
"""

from functools import partial
from pathlib import Path

import numpy as np
import torch
import typer

from spacy_normnet.encoders.bert_weights import Affine
from spacy_normnet.encoders.products import choose_products

from .corpora import held_out_reviews
from .measuring import Targets, time_in_turns
from .workload import CPU, Workload

LEAST_SHARE = 85
SIDE = 3072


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


def main(data: Path, sentences: int = 48, rounds: int = 7) -> None:
    workload = Workload(held_out_reviews(data)[:sentences])
    rows, layer = (
        torch.randn(SIDE, SIDE),
        Affine(torch.randn(SIDE, SIDE), torch.randn(SIDE)),
    )
    ways, jobs = {"exact": True, "exact, without oneDNN": False}, {}
    for name, is_allowed in ways.items():
        torch.backends.mkldnn.enabled = is_allowed
        products = choose_products(CPU, torch.float32)
        jobs[name] = partial(workload.at_speed("exact"), workload.passages)
        jobs[f"{name}, product"] = partial(products.linear, rows, layer)
        jobs[name]()  # A scorer chooses its products on first use.
    torch.backends.mkldnn.enabled = True
    seconds, _ = time_in_turns(jobs, rounds)
    shares = {}
    for name in ways:
        rates = matrix_operations(workload) / np.array(seconds[name]) / 1e9
        peaks = 2 * SIDE**3 / np.array(seconds[f"{name}, product"]) / 1e9
        shares[name] = 100 * rates.max() / peaks.max()
        print(
            f"{name}: {rates.max():.0f} of {peaks.max():.0f} GFLOPS, {shares[name]:.0f}%"
        )
    targets = Targets()
    targets.at_least("Share of the matrix rate", shares["exact"], LEAST_SHARE)
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
