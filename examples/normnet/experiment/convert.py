"""Unpack and convert the data sets that a plan needs."""

from collections import Counter
from collections.abc import Sequence

from spacy.tokens import Doc

from benchmarks import harness

from .datasets import DATASETS, File
from .plans import Plan

# How a member's name ends, where its file name alone would be ambiguous.
_FOLDERS = {"mams": "MAMS-ATSA/raw/", "mrpc": "MRPC/"}


def unpack(plan: Plan) -> None:
    for name, dataset in DATASETS.items():
        for file in (*dataset.train[:1], dataset.test[0]):
            pattern = f"/{_FOLDERS.get(name, '')}({file.path.partition('/')[2]})"
            harness.unzip(plan.data / f"{name}.zip", pattern, plan.data / name)


def convert(plan: Plan) -> None:
    trained = dict.fromkeys(run.dataset for run in plan.selected())
    for name in dict.fromkeys(x for source in trained for x in plan.tested_on(source)):
        wanted = ("train", "test") if name in trained else ("test",)
        if all(plan.corpus(name, part).exists() for part in wanted):
            continue
        dataset, parts, files = DATASETS[name], {}, {}
        files["test"], parts["test"] = _read(plan, dataset.test)
        # This one is not GLUE's split, and shares pairs with GLUE's training set.
        has_overlap = files["test"].endswith("quora-dev.csv")
        if name in trained or has_overlap:
            files["train"], parts["train"] = _read(plan, dataset.train)
        if has_overlap:
            seen = set(map(_letters, parts["train"]))
            parts["test"] = [x for x in parts["test"] if _letters(x) not in seen]
        for part in wanted:
            labels = Counter(max(x.cats, key=x.cats.get) for x in parts[part])
            facts = {"file": files[part], "labels": dict(sorted(labels.items()))}
            plan.save(f"data/{name}.{part}", facts)
            harness.write_docs(plan.corpus(name, part), parts[part])


def _read(plan: Plan, choices: Sequence[File]) -> tuple[str, list[Doc]]:
    path = plan.file(*(file.path for file in choices))
    file = next(file for file in choices if plan.data / file.path == path)
    # The variants of one ARTS sentence are known by their IDs.
    flags = ["--keep", "id"] if file.path.startswith("arts/") else []
    (docs,) = harness.convert(path, *flags, split=False)
    if plan.name != "smoke" and len(docs) != file.count:
        raise ValueError(f"'{path}' gives {len(docs)} examples, not {file.count}.")
    return file.path, docs


def _letters(doc: Doc) -> str:
    return "".join(filter(str.isalnum, doc.text.lower()))
