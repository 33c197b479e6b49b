"""Compare an exported classifier with its original: start, memory, size and speed.

python -m benchmarks.export DATA [--setting crisis]

It trains on 500 rows of the setting, and predicts 1,000 of its `ood_dev`. It needs Linux,
sentence-transformers, the int8 extra, and a package index: the copy and
sentence-transformers' int8 back ends each get an environment.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
import unicodedata
import venv
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import spacy
import srsly
import typer

from spacy_normnet import export, train
from spacy_normnet.base.inputs import TextInput

from . import export_peers
from .measuring import Targets, save_results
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
    # A classifier reads this form, so the other tools get it too.
    texts = [unicodedata.normalize("NFKC", row["text"]) for row in new[:ROWS]]
    targets = Targets()
    baseline = SentenceTransformer(ENCODER, device="cpu")
    torch = f"torch=={version('torch').partition('+')[0]}"
    peers = make_environment(
        CACHE.with_name("peers"), *export_peers.REQUIREMENTS, torch
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder, sample = Path(scratch), old[:TRAINING_ROWS]
        model, light = folder / "original", folder / "exported"
        nlp = train(sample, model, learner="embeddings", hide="none", cache=CACHE)
        facts = spacy.load(export(model, light, data=new[:ROWS])).meta["normnet_export"]
        python = make_environment(folder / "light", "-r", light / "requirements.txt")
        srsly.write_json(folder / "texts.json", [PROMPT + x for x in texts])
        (folder / "sample").mkdir()
        prompted = ({"text": PROMPT + x["text"]} for x in sample)
        srsly.write_jsonl(folder / "sample/train.jsonl", prompted)
        jobs = {
            "baseline": partial(time_baseline, baseline, texts),
            "original": partial(measure, model, texts, Path(sys.executable)),
            "exported": partial(measure, light, texts, python),
        } | {x: partial(time_peer, peers, folder, x) for x in export_peers.BACKENDS}
        rounds = [{name: job() for name, job in jobs.items()} for _ in range(ROUNDS)]
        found = {
            name: {key: median(x[name][key] for x in rounds) for key in figures}
            for name, figures in rounds[0].items()
        }
        exact = decide(nlp, texts, baseline.encode(texts, prompt=PROMPT))
        for name in export_peers.BACKENDS:
            same = decide(nlp, texts, np.load(folder / f"{name}.npy")) == exact
            found[name]["agreement"] = same.mean()
    before, after = found["original"], found["exported"]
    for key in ("start", "megabytes", "disk"):
        targets.at_most(f"Its {key}, as a share", after[key] / before[key], 0.333)
    targets.at_most("Time for one text, as a share", after["one"] / before["one"], 0.5)
    for name, least in {"baseline": 2, "openvino": 1, "onnx": 1}.items():
        ratio = after["rate"] / found[name]["rate"]
        targets.at_least(f"Times as fast as {name}", ratio, least)
    if setting == "crisis":
        results = {key: facts[key] for key in ("precision", "agreement")}
        save_results("export", {"rows": len(texts)} | results | found)
    targets.exit()


def make_environment(folder: Path, *requirements: Any) -> Path:
    """Install some requirements in a virtual environment, and return its interpreter."""
    if not (python := folder / "bin/python").exists():
        venv.create(folder, with_pip=True)
    install = ["-m", "pip", "install", "--quiet", *requirements]
    subprocess.run([python, "-I", *install], check=True)
    return python


def time_baseline(model: Any, texts: list[str]) -> dict[str, float]:
    start = time.perf_counter()
    model.encode(texts, prompt=PROMPT)
    return {"rate": len(texts) / (time.perf_counter() - start)}


def time_peer(python: Path, folder: Path, backend: str) -> dict[str, float]:
    command = [python, "-I", export_peers.__file__, ENCODER, folder, backend]
    return {"rate": ROWS / float(subprocess.check_output(command).split()[-1])}


def decide(nlp: Any, texts: list[str], vectors: Any) -> Any:
    """Return the labels that a classifier's heads give to texts with these vectors."""
    classifier = nlp.get_pipe("classifier").model.attrs["classifier"]
    known = dict(zip(texts, vectors, strict=True))
    reading = classifier.read(
        list(map(TextInput, texts)), lambda some: np.array([known[x] for x in some])
    )
    return reading.logits.argmax(1)


def measure(model: Path, texts: list[str], python: Path) -> dict[str, float]:
    """Run a model in a new process, and return its figures."""
    command = [python, "-I", "-c", _PROGRAM, model, str(time.time())]
    printed = subprocess.check_output(command, input=json.dumps(texts), text=True)
    size = sum(x.stat().st_size for x in model.rglob("*") if x.is_file())
    return json.loads(printed) | {"disk": size / 1e6}


if __name__ == "__main__":
    typer.run(main)
