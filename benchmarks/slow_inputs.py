"""CPU time and memory of the commands on inputs that could stall them.

python -m benchmarks.slow_inputs

Each input runs at one and at ten times its size, in a process with a cap on both.
It needs Linux.
"""

import bz2
import gzip
import json
import lzma
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from types import ModuleType

import spacy

from spacy_normnet import cli

from .measuring import Targets

MOST_SECONDS = 30
MOST_GIGABYTES = 2
MOST_GROWTH = 12
# Times below this are mostly those of starting a command.
QUICK_SECONDS = 0.5


def labelled(text: str) -> str:
    return f"text,label\n{text},good\n"


def wide(columns: int) -> str:
    cells = ",".join(map(str, range(columns)))
    return f"{cells},text,label\n{cells},Tea,good\n"


def packed(module: ModuleType, gigabytes: int) -> bytes:
    """Make a table that unpacks to gigabytes, by repeating one packed stream."""
    rows = module.compress(b"Tea,1\n" * (10_000_000 // 6))
    return module.compress(b"text,label\n") + rows * 100 * gigabytes


# The content of each file at a scale. slots.jsonl is restored; the others are converted.
INPUTS: dict[str, Callable[[int], str | bytes]] = {
    "labels.csv": lambda n: (
        "text,label\n" + "".join(f"a,{i}\n" for i in range(6000 * n))
    ),
    "commas.csv": lambda n: 'body,stars\n"' + "a," * 44_000 * n + '\n",1\n',
    "marks.csv": lambda n: labelled("!" * 10_000 * n),
    "emoji.csv": lambda n: labelled("😀" * 10_000 * n),
    "most-marks.csv": lambda n: (
        "text,label\n" + "".join(f"{x * 2000},a\n" for x in "!?*#&<>[]("[:n])
    ),
    "columns.csv": lambda n: wide(20_000 * n),
    "tags.xml": lambda n: "<sentence>" * 20_000 * n + "</sentence>" * 20_000 * n,
    "slots.jsonl": lambda n: json.dumps({"slots": "[" * 5000 * n + "]" * 5000 * n}),
    "digits.jsonl": lambda n: f'{{"text": "a", "label": {"1" * 5000 * n}}}',
    "packed.csv.gz": lambda n: packed(gzip, 2 * n),
    "packed.csv.bz2": lambda n: packed(bz2, 2 * n),
    "packed.csv.xz": lambda n: packed(lzma, 2 * n),
}


def run_capped(name: str) -> None:
    """Run the command on a file in this process. An error must name that file."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    memory = pages * resource.getpagesize() + MOST_GIGABYTES * 10**9
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    command = ["restore"] if name == "slots.jsonl" else ["convert", "-o", "out.spacy"]
    sys.argv[1:] = [*command, name]
    is_clear = False
    try:
        cli.main()
    except SystemExit as stop:
        print(stop.code or "", file=sys.stderr, flush=True)
        is_clear = not stop.code or name in str(stop.code)
    finally:
        os._exit(not is_clear)


def measure(name: str, content: str | bytes) -> float:
    """Return the command's CPU seconds, without those of importing spaCy."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    if (child := os.fork()) == 0:
        run_capped(name)
    _, status, usage = os.wait4(child, 0)
    if status:
        sys.exit(f"{name} hit a cap, or failed without a clear message.")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{name}: {seconds:.2f} s, {usage.ru_maxrss / 1e6:.2f} GB", flush=True)
    return seconds


def main() -> None:
    spacy.blank("en")  # Loads the plugins once, before any fork.
    targets = Targets()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name, make in INPUTS.items():
            small, large = (measure(name, make(scale)) for scale in (1, 10))
            growth = large / max(small, QUICK_SECONDS)
            targets.at_most(f"{name}, time", growth, MOST_GROWTH)
    targets.exit()


if __name__ == "__main__":
    main()
