"""Time `--hide auto` on 5,000 rows, for both learners.

python -m benchmarks.train DATA [--setting crisis] [--learner linear] [--steps N]

Each figure is the wall time of a whole command, with nothing cached.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import typer

from .measuring import Targets, time_in_turns

ROWS = 5000


def main(
    data: Path,
    setting: str = "crisis",
    learner: str = "linear",
    steps: int | None = None,
) -> None:
    folder, targets = data / "shift" / setting, Targets()
    with tempfile.TemporaryDirectory() as scratch:
        rows = Path(scratch, "train.jsonl")
        lines = (folder / "train.jsonl").read_bytes().splitlines(keepends=True)
        rows.write_bytes(b"".join(lines[:ROWS]))
        command = [
            sys.executable,
            "-m",
            "spacy_normnet",
            "train",
            rows,
            "--learner",
            learner,
        ]
        command += ["-o", Path(scratch, "model"), "--dev", folder / "ood_dev.jsonl"]
        command += ["--steps", str(steps)] if steps else []
        jobs = {
            way: partial(subprocess.run, [*command, "--hide", way], check=True)
            for way in (["auto"] if learner == "linear" else ["none", "auto"])
        }
        seconds, _ = time_in_turns(jobs, 1)
    if learner == "linear":
        targets.at_most("Seconds", seconds["auto"][0], 120)
    else:
        targets.at_most("Plain trainings", seconds["auto"][0] / seconds["none"][0], 4)
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
