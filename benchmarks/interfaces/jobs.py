"""The jobs. Each runs in a folder that has `rows.jsonl`, and the models of `prepare`."""

import random
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import srsly

from spacy_normnet import export, train
from spacy_normnet.base.pipe import DEFAULT_MODEL as BERT
from spacy_normnet.models.sentence_settings import DEFAULT_ENCODER as E5

MANY_ROWS = 2000
# A job that runs a large model, or trains one, gets fewer rows.
HEAVY = 200
# The fewest rows for a job that fits a model or a threshold.
TO_FIT = 40
MINILM, T5 = "sentence-transformers/all-MiniLM-L12-v2", "google-t5/t5-small"

Rows = list[dict[str, Any]]


class Least(NamedTuple):
    """The work that a job cannot avoid, for `least.py`.

    pipeline (str): What it must run on the texts: "", "blank" or "parser".
    encoder (str): The model through whose layers the texts go.
    passes (float): How often each goes through them. 0 is once for each noun chunk, and a
        pass of training counts three times.
    """

    pipeline: str = "blank"
    encoder: str = ""
    passes: float = 1


class Job(NamedTuple):
    """A job as a command's arguments and as Python, if it has that interface."""

    cli: str
    python: str
    least: Least
    rows: tuple[int, int] = (1, MANY_ROWS)


def _pipe(folder: str, read: str = "cats") -> str:
    return f"for doc in spacy.load('{folder}').pipe(texts): doc.{read}"


_FILES, _PARSING, _EMBEDDING = Least(""), Least("parser"), Least(encoder=E5)
_SCORING, _FITTING = Least("parser", BERT, 0), (TO_FIT, MANY_ROWS)
JOBS = {
    "`predict`": Job(
        "predict model rows.jsonl -o out.csv", "predict('model', rows)", _EMBEDDING
    ),
    "`predict`, linear": Job(
        "predict linear rows.jsonl -o out.csv", "predict('linear', rows)", Least()
    ),
    "`suggest`": Job(
        "suggest model new.jsonl -o out.csv", "suggest('model', new)", _EMBEDDING
    ),
    "`label`": Job(
        "label model new.jsonl -o out.csv -n 1",
        "label('model', new, n=1, annotator=lambda _: rows[0]['label'])",
        _EMBEDDING,
    ),
    "`evaluate`": Job(
        "evaluate model rows.jsonl", "evaluate('model', rows)", _EMBEDDING
    ),
    "`export`": Job(
        "export model -o out --data rows.jsonl",
        "export('model', 'out', data=rows)",
        Least(encoder=E5, passes=1.5),
    ),
    "`train`": Job(
        "train rows.jsonl -o out --steps 15",
        "train(rows, 'out', steps=15)",
        Least("parser", E5, 2),
        (TO_FIT, 2 * HEAVY),
    ),
    "`train`, linear": Job(
        "train rows.jsonl -o out --learner linear",
        "train(rows, 'out', learner='linear')",
        _PARSING,
        _FITTING,
    ),
    "`check-labels`": Job(
        "check-labels rows.jsonl -o out.csv", "check_labels(rows)", _EMBEDDING, _FITTING
    ),
    "`audit`": Job("audit rows.jsonl -o out.html", "audit(rows)", _PARSING, _FITTING),
    "`normalize`, `normnet`": Job(
        "normalize rows.jsonl -o out.csv",
        _pipe("normnet", "_.normalized_text"),
        _SCORING,
        (1, HEAVY),
    ),
    "`normalize --names`, `normnet_names`": Job(
        "normalize rows.jsonl --names -o out.csv",
        _pipe("normnet_names", "_.normalized_text"),
        _PARSING,
    ),
    "`restore`": Job("restore slots.jsonl -o out.csv", "", _FILES),
    "`calibrate`": Job(
        "calibrate rows.jsonl -o out --on chunks", "", _SCORING, (TO_FIT, HEAVY)
    ),
    "`distill`": Job("distill rows.jsonl -o out", "", _SCORING, (TO_FIT, HEAVY)),
    "`convert`": Job("convert rows.jsonl -o out.spacy", "", Least(), _FITTING),
    "`translate`": Job(
        f"translate rows.conll -o out.conll --lang de --model {T5} "
        "--prefix 'translate English to German:'",
        "",
        Least(encoder=T5, passes=1.5),
        (1, HEAVY),
    ),
    "`lexnorm apply`, `lexnorm`": Job(
        "lexnorm apply rows.jsonl -o out.csv",
        _pipe("lexnorm", "_.standard_text"),
        Least(),
    ),
    "`lexnorm train`": Job(
        "lexnorm train rows.norm --lang en -o out", "", Least(), (TO_FIT, 2 * HEAVY)
    ),
    "`lexnorm evaluate`": Job(
        "lexnorm evaluate rows.norm rows.norm", "", _FILES, _FITTING
    ),
    "`embedding_classifier`": Job("", _pipe("model"), _EMBEDDING),
    "... exported": Job("", _pipe("exported"), Least(encoder=E5, passes=0.5)),
    "`linear_classifier`": Job("", _pipe("linear"), Least()),
    "`plm_prompt`": Job("", _pipe("plm_prompt"), Least(encoder=BERT)),
    "`plm_tuning`": Job("", _pipe("plm_tuning"), Least(encoder=BERT)),
    "`shared_encoder`, `task_head`": Job("", _pipe("heads"), Least(encoder=MINILM)),
    "`Masker`": Job("", "Masker(when='always').fit_transform(texts)", _PARSING),
}


def prepare(folder: Path, rows: Rows) -> None:
    """Save the pipelines that the jobs load. Untrained heads take as long as trained ones."""
    train(rows, folder / "model", learner="embeddings", hide="none")
    train(rows, folder / "linear", learner="linear", hide="none")
    export(folder / "model", folder / "exported", precision="int8")
    for factory in ("normnet", "normnet_names", "lexnorm"):
        is_alone = factory == "lexnorm"
        nlp = spacy.blank("en") if is_alone else spacy.load("en_core_web_sm")
        nlp.add_pipe(factory)
        nlp.to_disk(folder / factory)
    for name, factories in {
        "plm_prompt": {"plm_prompt": {}},
        "plm_tuning": {"plm_tuning": {}},
        "heads": {"shared_encoder": {"model": {"name": MINILM}}, "task_head": {}},
    }.items():
        nlp, gold = spacy.blank("en"), {"cats": {"good": 1.0, "bad": 0.0}}
        examples = [spacy.training.Example.from_dict(nlp(rows[0]["text"]), gold)]
        for factory, config in factories.items():
            nlp.add_pipe(factory, config=config)
        nlp.initialize(examples.copy)
        nlp.to_disk(folder / name)


def write_inputs(folder: Path, rows: Rows, names: Any) -> None:
    """Write the rows in each format that a job reads. `names` is a pipeline that hides them."""
    chooser, words = random.Random(0), [x["text"].split() for x in rows]
    srsly.write_jsonl(folder / "rows.jsonl", rows)
    srsly.write_jsonl(folder / "new.jsonl", ({"text": x["text"]} for x in rows))
    srsly.write_jsonl(
        folder / "slots.jsonl",
        (
            {"normalized_text": x._.normalized_text, "slots": x._.slots.to_json()}
            for x in names.pipe(row["text"] for row in rows)
        ),
    )

    def write(name: str, line: Any) -> None:
        posts = ("".join(f"{line(word)}\n" for word in some) for some in words)
        (folder / name).write_text("\n".join(posts), encoding="utf-8")

    def misspell(word: str) -> str:
        is_wrong = len(word) > 3 and chooser.random() < 0.2
        return word[0] + word[2:] if is_wrong else word

    write("rows.norm", lambda word: f"{misspell(word)}\t{word}")
    write("rows.conll", lambda word: f"{word}\t{'B-name' if len(word) > 8 else 'O'}")
