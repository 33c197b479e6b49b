"""Compare an exported classifier with its original: start, memory, size and speed.

python -m benchmarks.export DATA [--setting crisis]

It trains on 500 rows of the setting, and predicts 1,000 of its `ood_dev`. It needs Linux,
sentence-transformers, the int8 extra, and a package index for the copy's own environment.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from statistics import median

import spacy
import srsly
import typer

from spacy_normnet import export, train

from .measuring import Targets, save_results, time_in_turns
from .predict import CACHE, ENCODER, PROMPT, ROUNDS, TRAINING_ROWS

ROWS, SINGLE_TEXTS = 1000, 100
# It is given the model, and the time at which it was started.
_PROGRAM = f"""
import json, re, statistics, sys, time
texts = json.load(sys.stdin)
import spacy
nlp = spacy.load(sys.argv[1])
nlp(texts[0])
found = {{"start": time.time() - float(sys.argv[2])}}
with open("/proc/self/status") as status:
    found["megabytes"] = int(re.search(r"VmHWM:\\s*(\\d+)", status.read())[1]) * 1024 / 1e6

def seconds(job, *arguments):
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start

found["one"] = 1000 * statistics.median(seconds(nlp, x) for x in texts[:{SINGLE_TEXTS}])
found["rate"] = len(texts) / seconds(list, nlp.pipe(texts))
print(json.dumps(found))
"""


def main(data: Path, setting: str = "crisis") -> None:
    from sentence_transformers import SentenceTransformer

    old, new = (
        list(srsly.read_jsonl(data / "shift" / setting / f"{x}.jsonl"))
        for x in ("train", "ood_dev")
    )
    for rows in (old, new):
        random.Random(0).shuffle(rows)
    texts, targets = [row["text"] for row in new[:ROWS]], Targets()
    baseline = SentenceTransformer(ENCODER, device="cpu")
    with tempfile.TemporaryDirectory() as scratch:
        model, light = Path(scratch, "original"), Path(scratch, "exported")
        train(
            old[:TRAINING_ROWS], model, learner="embeddings", hide="none", cache=CACHE
        )
        facts = spacy.load(export(model, light, data=new[:ROWS])).meta["normnet_export"]
        python = Path(scratch, "environment/bin/python")
        venv.create(python.parents[1], with_pip=True)
        install = ["-m", "pip", "install", "--quiet", "-r", light / "requirements.txt"]
        subprocess.run([python, "-I", *install], check=True)
        runs: dict[str, list[dict[str, float]]] = {model.name: [], light.name: []}
        jobs = {
            "baseline": lambda: baseline.encode(texts, prompt=PROMPT),
            "original": lambda: runs[model.name].append(
                measure(model, texts, Path(sys.executable))
            ),
            "exported": lambda: runs[light.name].append(measure(light, texts, python)),
        }
        seconds, _ = time_in_turns(jobs, ROUNDS)
    before, after = (
        {key: median(x[key] for x in found) for key in found[0]}
        for found in runs.values()
    )
    rate = len(texts) / median(seconds["baseline"])
    for key in ("start", "megabytes", "disk"):
        targets.at_most(f"Its {key}, as a share", after[key] / before[key], 0.333)
    targets.at_most("Time for one text, as a share", after["one"] / before["one"], 0.5)
    targets.at_least("Times as fast as sentence-transformers", after["rate"] / rate, 3)
    if setting == "crisis":
        results = {"rows": len(texts), "original": before, "exported": after}
        results |= {key: facts[key] for key in ("precision", "agreement")}
        save_results("export", results | {"baseline_rate": rate})
    targets.exit()


def measure(model: Path, texts: list[str], python: Path) -> dict[str, float]:
    """Run a model in a new process, and return its figures."""
    command = [python, "-I", "-c", _PROGRAM, model, str(time.time())]
    printed = subprocess.check_output(command, input=json.dumps(texts), text=True)
    size = sum(x.stat().st_size for x in model.rglob("*") if x.is_file())
    return json.loads(printed) | {"disk": size / 1e6}


if __name__ == "__main__":
    typer.run(main)
