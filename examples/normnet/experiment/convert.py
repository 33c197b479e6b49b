"""Convert the data sets that a plan needs."""

import random
import tempfile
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
        if plan.corpus(name, "test").exists():
            continue
        dataset, parts, files = DATASETS[name], {}, {}
        if dataset.train:
            files["train"], split = _read(data, dataset.train, check_counts, split=True)
            parts["train"], parts["dev"] = split
        files["test"], (test,) = _read(data, dataset.test, check_counts, split=False)
        if files["test"].endswith("quora-dev.csv"):
            # It is not GLUE's split, and shares pairs with GLUE's training set.
            seen = {_letters(doc) for docs in parts.values() for doc in docs}
            test = [doc for doc in test if _letters(doc) not in seen]
        if len(test) > plan.test_limit:
            test = random.Random(0).sample(test, plan.test_limit)
        parts["test"] = test
        sizes = {part: len(docs) for part, docs in parts.items()}
        write_json(plan.results / f"data/{name}.json", {"files": files, "sizes": sizes})
        for part, docs in parts.items():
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
