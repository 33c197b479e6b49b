"""Time jobs side by side, check the results against targets, and store them."""

import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NoReturn, TypeVar

RESULTS = Path(__file__).with_name("results")

T = TypeVar("T")


def describe_cpu() -> str:
    """Name the CPU's model and its widest vector instructions, where Linux gives them."""
    file = Path("/proc/cpuinfo")
    info = file.read_text() if file.exists() else ""
    if not (model := re.search(r"^model name\s*: (.+)", info, re.M)):
        return platform.processor() or platform.machine()
    for flag, name in {"avx512f": "AVX-512", "avx2": "AVX2"}.items():
        if flag in info.split():
            return f"{model[1]} with {name}"
    return model[1]


def save_results(name: str, results: Mapping[str, Any]) -> None:
    """Store a benchmark's results, from which `benchmarks.pages` writes the docs.

    name (str): The name of the file in benchmarks/results/, and of the templates' field.
    results (Mapping[str, Any]): Stored as JSON, after the keys "cpu" and "cores".
    """
    file = RESULTS / f"{name}.json"
    stored = {"cpu": describe_cpu(), "cores": os.cpu_count(), **results}
    rounded = json.loads(
        json.dumps(stored), parse_float=lambda x: float(f"{float(x):.5g}")
    )
    RESULTS.mkdir(exist_ok=True)
    file.write_text(f"{json.dumps(rounded, indent=1)}\n", encoding="utf-8")
    print(f"Wrote {file}. `make pages` updates the docs from it.")


def time_in_turns(
    jobs: Mapping[str, Callable[[], T]], rounds: int
) -> tuple[dict[str, list[float]], dict[str, T]]:
    """Run each job once a round, so that a slow spell of the machine hits all alike.

    RETURNS (tuple): Each job's seconds in each round, and its last result.
    """
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    results = {}
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            results[name] = job()
            seconds[name].append(time.perf_counter() - start)
            print(f"{name}: {seconds[name][-1]:.2f} s", file=sys.stderr)
    return seconds, results


def time_fresh(
    jobs: Mapping[str, Callable[[T], Any]], make_input: Callable[[int], T]
) -> tuple[dict[str, float], dict[str, Any]]:
    """Time jobs on a new input in each round, so that whatever a new shape costs is timed.

    make_input (Callable): Makes a round's input from a seed.
    RETURNS (tuple): Each job's median seconds after a first round, and its last result.
    """
    inputs = [make_input(seed) for seed in range(1, 5)]
    calls = {name: partial(next, map(job, inputs)) for name, job in jobs.items()}
    seconds, results = time_in_turns(calls, len(inputs))
    return {name: median(x[1:]) for name, x in seconds.items()}, results


class Targets:
    """Prints each measurement beside its target, and remembers the misses.

    A target on time leaves at least a fifth of the published value as room for noise,
    so that a miss on a similar machine means a regression.
    """

    def __init__(self) -> None:
        self.missed: list[str] = []

    def at_least(self, name: str, value: float, target: float) -> None:
        self._note(name, value, f"at least {target}", value >= target)

    def at_most(self, name: str, value: float, target: float) -> None:
        self._note(name, value, f"at most {target}", value <= target)

    def exit(self) -> NoReturn:
        sys.exit(bool(self.missed))

    def _note(self, name: str, value: float, target: str, is_met: bool) -> None:
        print(f"{name}: {value:.4g} ({target}: {'met' if is_met else 'MISSED'})")
        if not is_met:
            self.missed.append(name)
