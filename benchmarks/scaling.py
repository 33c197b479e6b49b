"""Time and peak memory of `spacy-normnet normalize`, as its input grows tenfold.

python -m benchmarks.scaling DATA [--speeds]

It needs Linux or macOS and, but for --speeds, `python -m benchmarks.distill DATA` first.
"""

import os
import subprocess
import sys
import tempfile
from itertools import islice, permutations
from pathlib import Path
from typing import NamedTuple, NoReturn

import typer

from spacy_normnet.scoring.speeds import SPEEDS

from .corpora import held_out_reviews, training_reviews, web_documents
from .distill import DISTILLED
from .measuring import Targets

MOST_GROWTH = 12
MOST_GIGABYTES = 2
MOST_MEMORY_GROWTH = 1.1
MEMORY_NOISE = 1.02
# Runs the command, and prints its seconds without those of starting up.
TIMED = """
import sys, time
from spacy_normnet.cli import main
from spacy_normnet.bulk.worker import Worker, make_request

answer, seconds = Worker.__call__, []

def timed(worker, request):
    if not seconds:
        answer(worker, make_request([["The model loads on first use."]], [], False))
        seconds.append(time.perf_counter())
    return answer(worker, request)

Worker.__call__ = timed
try:
    main()
finally:
    print(time.perf_counter() - seconds[0])
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def normalize(name: str, texts: list[str], *flags: str | Path) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "in.txt"), Path(scratch, "out.jsonl")
        source.write_text("\n".join(texts), encoding="utf-8")
        arguments = ["normalize", source, "-o", output, "--device", "cpu", *flags]
        process = subprocess.Popen(
            [sys.executable, "-c", TIMED, *arguments], stdout=subprocess.PIPE
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"normalize failed on '{name}'.")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        cost = Cost(float(process.stdout.read()), peak / 1e9)
    words = sum(len(text.split()) for text in texts)
    size = f"{len(texts)} rows, {words} words"
    print(f"{name}: {size}, {cost.seconds:.1f} s, {cost.gigabytes:.2f} GB", flush=True)
    return cost


def compare_speeds(data: Path) -> NoReturn:
    """Hold each speed's peak memory against that of exact scores in its precision."""
    targets = Targets()
    documents = sorted(web_documents(data, "test"), key=len)[:2]
    for kind, texts in {
        "sentences": held_out_reviews(data)[:128],
        "documents": documents,
    }.items():
        today = {
            x: normalize(f"{kind}, {x}", texts, "--precision", x).gigabytes
            for x in ("float32", "int8")
        }
        for name, speed in list(SPEEDS.items())[1:]:
            peak = normalize(f"{kind}, {name}", texts, "--speed", name).gigabytes
            ratio = peak / today["int8" if speed.takes_int8 else "float32"]
            targets.at_most(f"{kind}, {name}, memory", ratio, MEMORY_NOISE)
    targets.exit()


def main(data: Path, speeds: bool = False) -> None:
    if speeds:
        compare_speeds(data)
    held_out, training = held_out_reviews(data), training_reviews(data)
    short = [text for text in training if len(text) < 100]
    # Pairs of sentences make a corpus as large as wanted, without a repeated text.
    many = [" ".join(pair) for pair in islice(permutations(short[:200], 2), 15_000)]
    one_pass = ("--pipeline", DISTILLED)
    quick = ("--model", "distilbert/distilbert-base-uncased", "--precision", "int8")
    targets = Targets()
    for name, small, large, flags in [
        ("float32, corpus", short[:256], short[:2560], ()),
        ("one-pass, corpus", many[::10], many, (*one_pass, "--precision", "int8")),
        ("one document", [" ".join(short[:66])], [" ".join(short[:660])], quick),
    ]:
        before, after = normalize(name, small, *flags), normalize(name, large, *flags)
        targets.at_most(f"{name}, time", after.seconds / before.seconds, MOST_GROWTH)
        targets.at_most(f"{name}, gigabytes", after.gigabytes, MOST_GIGABYTES)
        if "corpus" in name:
            growth = after.gigabytes / before.gigabytes
            targets.at_most(f"{name}, memory", growth, MOST_MEMORY_GROWTH)
    for name, flags in {
        "float32": (),
        "int8": ("--precision", "int8"),
        "one-pass": one_pass,
        "one-pass, int8": (*one_pass, "--precision", "int8"),
        "one-pass, margin 0.5": (*one_pass, "--margin", "0.5"),
        "one-pass, int8, margin 0.5": (
            *one_pass,
            "--precision",
            "int8",
            "--margin",
            "0.5",
        ),
    }.items():
        cost = normalize(name, held_out[:256], *flags)
        targets.at_most(f"{name}, gigabytes", cost.gigabytes, MOST_GIGABYTES)
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
