"""Run the jobs, and store their figures."""

import os
import pty
import random
import re
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import srsly
import typer

from ..measuring import describe_cpu, save_results
from ..pages import read_results
from .jobs import JOBS, Job, prepare, write_inputs

DEFAULT_SETTING, TRAINING_ROWS = "gossipcop_time", 300
WORK = Path(__file__).parents[2] / "build/benchmarks/interfaces"
_PYTHON = """
import json, spacy, spacy_normnet
rows = [json.loads(line) for line in open("rows.jsonl")]
texts = [row["text"] for row in rows]
new = [{"text": text} for text in texts]
"""


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    printed: str


def run(arguments: tuple[str, ...], folder: Path) -> Run:
    """Run Python in a terminal, and answer any question with the key 1."""
    for old in folder.glob("out*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    ours, theirs = pty.openpty()
    streams: Any = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"PROMPT_TOOLKIT_NO_CPR": "1"}
    start, printed, peak = time.perf_counter(), b"", 0
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, **streams
    )
    while process.poll() is None or select.select([ours], [], [], 0)[0]:
        if process.returncode is None:
            # The usage that `wait4` reports would include this process's own memory.
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
        if select.select([ours], [], [], 0.01)[0]:
            printed += (new := os.read(ours, 65536))
            if b"\x1b[?2004h" in new:  # A prompt turns on bracketed paste.
                os.write(ours, b"1")
    seconds, text = time.perf_counter() - start, printed.decode(errors="replace")
    os.close(ours)
    os.close(theirs)
    if process.returncode:
        sys.exit(f"{shlex.join(arguments)} failed:\n{text}")
    return Run(seconds, peak * 1024 / 1e9, text)


@cache
def run_least(arguments: tuple[str, ...], folder: Path) -> Run:
    found = run((str(Path(__file__).with_name("least.py")), *arguments), folder)
    return found._replace(seconds=found.seconds + float(found.printed.split()[-1]))


def measure(job: Job, folders: list[Path]) -> dict[str, Any]:
    """Return a job's start-up, rate and memory through each interface, and their least."""
    commands = {}
    if job.cli:
        commands["cli"] = "-m", "spacy_normnet", *shlex.split(job.cli)
    if job.python:
        prefix = "" if job.python.startswith("for ") else "spacy_normnet."
        commands["python"] = "-c", _PYTHON + prefix + job.python
    runs = {name: [run(x, y) for y in folders] for name, x in commands.items()}
    runs["least"] = [run_least(tuple(map(str, job.least)), x) for x in folders]
    fewest, rows = job.rows
    return {"rows": rows} | {
        name: {
            "start": few.seconds,
            # A smaller difference than this could be noise.
            "rate": (rows - fewest) / max(many.seconds - few.seconds, 0.1),
            "gigabytes": many.gigabytes,
        }
        for name, (few, many) in runs.items()
    }


def main(data: Path, setting: str = DEFAULT_SETTING, only: str = "") -> None:
    rows = list(srsly.read_jsonl(data / "shift" / setting / "train.jsonl"))
    rows = [{"text": x["text"], "label": x["label"]} for x in rows]
    random.Random(0).shuffle(rows)
    if not (models := WORK / setting).exists():
        prepare(partial := models.with_suffix(".partial"), rows[:TRAINING_ROWS])
        partial.rename(models)
    names = spacy.load(models / "normnet_names")
    stored = read_results().get("interfaces", {})
    found = stored["jobs"] if stored.get("cpu") == describe_cpu() else {}
    with tempfile.TemporaryDirectory() as scratch:

        @cache
        def make_folder(count: int) -> Path:
            (folder := Path(scratch, str(count))).mkdir()
            for model in models.iterdir():
                (folder / model.name).symlink_to(model)
            write_inputs(folder, rows[TRAINING_ROWS:][:count], names)
            return folder

        for name, job in JOBS.items():
            if re.search(only, name):
                found[name] = measure(job, list(map(make_folder, job.rows)))
                print(name, found[name], flush=True)
                if setting == DEFAULT_SETTING:
                    ordered = {x: found[x] for x in JOBS if x in found}
                    save_results("interfaces", {"jobs": ordered})


if __name__ == "__main__":
    typer.run(main)
