"""Convert the data sets that a plan needs."""

import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from spacy.tokens import Doc

from spacy_normnet.cli.convert import convert as convert_file

from .datasets import DATASETS, File
from .plans import Plan
from .storage import read_docs, write_docs, write_json


def convert(plan: Plan, data: Path, *, check_counts: bool = True) -> None:
    trained = dict.fromkeys(cell.dataset for cell in plan.cells)
    for name in dict.fromkeys(
        x for source in trained for x in DATASETS[source].tested_on
    ):
        wanted = ("train", "dev", "test") if name in trained else ("test",)
        if all(plan.corpus(name, part).exists() for part in wanted):
            continue
        dataset, parts, files = DATASETS[name], {}, {}
        files["test"], (test,) = _read(data, dataset.test, check_counts, split=False)
        # This one is not GLUE's split, and shares pairs with GLUE's training set.
        has_overlap = files["test"].endswith("quora-dev.csv")
        if name in trained or has_overlap:
            files["train"], split = _read(data, dataset.train, check_counts, split=True)
            parts["train"], parts["dev"] = split
        if has_overlap:
            seen = {_letters(doc) for docs in parts.values() for doc in docs}
            test = [doc for doc in test if _letters(doc) not in seen]
        parts["test"] = test
        limits = {} if dataset.task == "aspect" else plan.pair_limits
        for part in wanted:
            docs = parts[part]
            if len(docs) > limits.get(part, len(docs)):
                docs = random.Random(0).sample(docs, limits[part])
            labels = Counter(max(doc.cats, key=doc.cats.get) for doc in docs)
            facts = {
                "file": files["test" if part == "test" else "train"],
                "available": len(parts[part]),
                "labels": dict(sorted(labels.items())),
            }
            write_json(plan.facts(name, part), facts)
            write_docs(plan.corpus(name, part), docs)


def _read(
    data: Path, choices: Sequence[File], check_count: bool, *, split: bool
) -> tuple[str, list[list[Doc]]]:
    # Weasel goes on after a failed download, so the files are checked here.
    file = next((file for file in choices if (data / file.path).exists()), None)
    if file is None:
        raise ValueError(
            f"'{data / choices[0].path}' is missing. Run `spacy project assets`, or name a "
            "folder that holds it: spacy project run WORKFLOW . --vars.data FOLDER"
        )
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, f"{i}.spacy") for i in range(1 + split)]
        convert_file(data / file.path, *outputs)
        parts = [read_docs(output) for output in outputs]
    if check_count and (count := sum(map(len, parts))) != file.count:
        raise ValueError(
            f"'{data / file.path}' gives {count} examples, not {file.count}."
        )
    return file.path, parts


def _letters(doc: Doc) -> str:
    return "".join(filter(str.isalnum, doc.text.lower()))
