"""Check the GPU path against float32, and time it beside sorted half-precision batches.

python -m benchmarks.gpu [--documents | --pipelines]

It needs torch and transformers, but no download: the weights are random, in BERT-base's
shape, and so are the texts. --pipelines times the whole way from texts to results, and
includes `normnet` if spaCy and en_core_web_sm are installed.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import torch
from transformers import BertConfig, BertForMaskedLM

from spacy_normnet.models.attention import choose_attention
from spacy_normnet.models.backends import build_network
from spacy_normnet.models.batches import MaskedInput
from spacy_normnet.models.checkpoint import Checkpoint
from spacy_normnet.models.devices import resolve_device, without_cudnn_attention
from spacy_normnet.models.scoring.passages import SPEEDS
from spacy_normnet.models.scoring.runner import PatchRunner, Runner
from spacy_normnet.models.scoring.windows import add_patches

from .baseline import BATCH_SIZES, SortedBatches
from .gpu_pipelines import time_pipelines
from .measuring import Targets, time_fresh

TARGET_RATIO, TARGET_AGREEMENT = 3, 99.5
HALF_PRECISIONS = ("float16", "bfloat16")
# Against float32, the fast path may err this many times as much as transformers does.
MOST_ERROR_RATIO = 3
CHECKED_VARIANTS = 4000
SENTENCES_IN_A_DOCUMENT = 22


def random_bert(**size: int) -> Checkpoint:
    torch.manual_seed(0)
    model = BertForMaskedLM(BertConfig(**size)).eval().requires_grad_(False)
    # Fresh attention is nearly even and adds little, so its faults would not show.
    for layer in model.bert.encoder.layer:
        for product in layer.attention.self.children():
            if isinstance(product, torch.nn.Linear):
                product.weight.normal_(std=product.in_features**-0.5)
    tokenizer = SimpleNamespace(pad_token_id=0, unk_token_id=1, mask_token_id=2)
    return Checkpoint(model, tokenizer)


def random_variants(
    sentences: int, vocabulary: int, documents: bool = False, seed: int = 0
) -> list[MaskedInput]:
    """Shaped like review sentences: about 20 pieces, and a short phrase in every six."""
    random = np.random.default_rng(seed)
    variants = []
    lengths = random.lognormal(2.85, 0.5, sentences).clip(8, 128).astype(int)
    if documents:
        starts = np.arange(0, sentences, SENTENCES_IN_A_DOCUMENT)
        lengths = np.add.reduceat(lengths, starts).clip(max=512)
    for length in lengths:
        ids = random.integers(3, vocabulary, length)
        for start in range(1, length - 5, 6):
            positions = np.arange(start, start + random.integers(1, 5))
            variants.append(MaskedInput(ids, length, positions))
    return variants


@contextmanager
def forbidding_synchronization(device: torch.device) -> Iterator[None]:
    if device.type != "cuda":
        yield
        return
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@without_cudnn_attention()  # For the baseline too, which would pay for each new shape.
def run(
    checkpoint: Checkpoint,
    device: torch.device,
    precision: str,
    sentences: int,
    documents: bool = False,
) -> Targets:
    """Check and time exact scores or, on documents, patches before any is redone."""
    vocabulary = checkpoint.model.config.vocab_size

    def make_variants(seed: int) -> list[MaskedInput]:
        variants = random_variants(sentences, vocabulary, documents, seed)
        if not documents:
            return variants
        variants = add_patches(variants, SPEEDS["auto"].context, 0)
        return [x for x in variants if x.patch is not None]

    variants, runner = make_variants(0), PatchRunner if documents else Runner
    fast, plain = (
        runner(checkpoint, build_network(checkpoint, device, x), device)
        for x in (precision, "float32")
    )
    baselines = {
        f"Sorted batches of {x}": SortedBatches(
            checkpoint, device, getattr(torch, precision), x
        )
        for x in BATCH_SIZES
    }
    baseline = next(iter(baselines.values()))
    some = variants[:CHECKED_VARIANTS]
    whole = SortedBatches(checkpoint, device, torch.float32)(some)
    widths = np.array([len(variant.positions) for variant in some])
    exact, scores = (plain(some) if documents else whole) / widths, fast(some) / widths
    error = np.abs(scores - exact).max()
    baseline_error = np.abs((baseline(some) - whole) / widths).max()
    threshold = np.quantile(exact, 0.3)  # Random weights have none of their own.
    agreement = 100 * np.mean((scores > threshold) == (exact > threshold))
    with torch.inference_mode(), forbidding_synchronization(device):
        fast.losses([[variant] for variant in some[:100]])

    # All end by copying their results to the host, so the clock sees all their work.
    seconds, _ = time_fresh(baselines | {"Fast path": fast}, make_variants)
    config = checkpoint.model.config
    heads = config.num_attention_heads
    kind = choose_attention(
        device, getattr(torch, precision), heads, config.hidden_size // heads
    )
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}, {precision}, torch {torch.__version__}, {len(variants)} variants")
    print(f"Attention: {kind.__name__}")
    for job, taken in seconds.items():
        print(f"{job}: {sentences / taken:,.0f} sentences/s")
    print(f"Largest error of sorted batches: {baseline_error:.4f} nats")
    targets = Targets()
    targets.at_most(
        "Largest error, in nats", error, round(MOST_ERROR_RATIO * baseline_error, 4)
    )
    targets.at_least("Decisions as in float32, in percent", agreement, TARGET_AGREEMENT)
    ratio = min(seconds[x] for x in baselines) / seconds["Fast path"]
    targets.at_least("Speed ratio", ratio, TARGET_RATIO)
    return targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", default="float16", choices=HALF_PRECISIONS)
    parser.add_argument("--sentences", type=int, default=20_000)
    parser.add_argument("--documents", action="store_true")
    parser.add_argument("--pipelines", action="store_true")
    arguments = parser.parse_args()
    try:
        device = resolve_device(arguments.device)
    except ValueError as error:
        parser.error(str(error))
    settings = random_bert(), device, arguments.precision, arguments.sentences
    if arguments.pipelines:
        time_pipelines(*settings).exit()
    run(*settings, arguments.documents).exit()


if __name__ == "__main__":
    main()
