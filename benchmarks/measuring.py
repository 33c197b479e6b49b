"""Timing things side by side, and holding the results against targets."""

import sys
import time
from collections.abc import Callable, Mapping
from typing import NoReturn, TypeVar

T = TypeVar("T")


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


class Targets:
    """Prints each figure beside its target, and remembers the misses."""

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
