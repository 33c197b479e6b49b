"""Train a run with `spacy train`, and measure its last checkpoint."""

import shutil
from collections.abc import Iterable
from functools import cache
from statistics import mean
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from benchmarks.harness import train
from spacy_normnet import make_aspect
from spacy_normnet.workflows.audit.swaps import draw_swaps
from spacy_normnet.workflows.audit.texts import Case, parse

from .data import get_parser, prepare, read
from .runs import PLANTED, Plan, Run, make_config


def measure(plan: Plan) -> None:
    for run in plan.pending():
        prepare(plan, run)
        folder = plan.work / run.name
        result = {"cpu_minutes": train(make_config(plan, run), folder)}
        nlp = spacy.load(folder / "model-last")
        if run.method.startswith(("raw", "subaug")):
            nlp.select_pipes(enable=nlp.pipe_names[-1])
        shares = (
            _planted(plan, run, nlp) if run.task in PLANTED else _aspects(plan, nlp)
        )
        result |= {name: round(100 * share, 2) for name, share in shares.items()}
        plan.save(run.name, result)
        shutil.rmtree(folder)


def _predict(nlp: Language, docs: Iterable[Doc]) -> list[str]:
    return [max(doc.cats, key=doc.cats.get) for doc in nlp.pipe(docs)]


def _aspects(plan: Plan, nlp: Language) -> dict[str, Any]:
    def predict(items: Iterable[Any]) -> list[str]:
        return _predict(nlp, (make_aspect(nlp, x.text, *x.aspect) for x in items))

    shares, labels = {"dev": nlp.meta["performance"]["cats_accuracy"]}, {}
    for name in ("rest14", "mams", "arts"):
        examples = read(plan, name)
        labels[name] = predict([x.item for x in examples])
        is_right = [x.label == y for x, y in zip(examples, labels[name], strict=True)]
        shares[name] = mean(is_right)
    ids = [example.row.values["id"] for example in examples]
    failed = {x for x, right in zip(ids, is_right, strict=True) if not right}
    shares["robustness"] = 1 - len(failed) / len(set(ids))
    drawn = enumerate(draw_swaps(_rest14(plan), "en"))
    swaps = {i: row.either for i, row in drawn if row.either}
    swapped = predict([swap.item for swap in swaps.values()])
    after = zip(swaps, swapped, strict=True)
    shares["flips"] = mean(label != labels["rest14"][i] for i, label in after)
    return shares


@cache
def _rest14(plan: Plan) -> list[Case]:
    return parse(get_parser(), read(plan, "rest14"))


def _planted(plan: Plan, run: Run, nlp: Language) -> dict[str, Any]:
    make_corpus = spacy.registry.readers.get("spacy-normnet.Corpus.v1")
    examples = list(make_corpus(plan.corpus(run, "test"))(nlp))
    docs = [example.reference for example in examples]
    predicted = _predict(nlp, (example.predicted for example in examples))
    return {
        "accuracy": mean(doc.cats[x] for doc, x in zip(docs, predicted, strict=True)),
        "majority": max(mean(doc.cats[x] for doc in docs) for x in docs[0].cats),
    }
