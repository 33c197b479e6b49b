"""The time that `audit` takes beyond parsing and scoring.

python -m benchmarks.audit DATA
"""

import time
from pathlib import Path

import spacy
import typer

from spacy_normnet.auditing import run as job
from spacy_normnet.formats.labelled_files import Columns, read_examples

from .measuring import Targets

ROWS = 10_000
MOST_SECONDS = 60


def main(data: Path) -> None:
    examples = read_examples(data / "qqp/quora-dev.csv", Columns())[:ROWS]
    rows = [{"text": x.text, "pair": x.pair, "label": x.label} for x in examples]
    nlp = spacy.load("en_core_web_sm", exclude=["lemmatizer", "ner"])
    model = {"@architectures": "spacy-normnet.ConstantScorer.v1"}
    nlp.add_pipe("normnet", config={"model": model})
    classifiers = {
        "odd": lambda pairs: [len(first) % 2 for first, _ in pairs],
        "longer": lambda pairs: [int(len(a) > len(b)) for a, b in pairs],
    }
    parse, parsing = job.parse, []

    def timed(*arguments: object) -> object:
        start = time.perf_counter()
        cases = parse(*arguments)
        parsing.append(time.perf_counter() - start)
        return cases

    job.parse, start = timed, time.perf_counter()
    job.audit(rows, nlp=nlp, classifiers=classifiers).to_html()
    seconds = time.perf_counter() - start - sum(parsing)
    print(f"Parsing {ROWS:,} pairs took {sum(parsing):.0f} s")
    targets = Targets()
    targets.at_most("Seconds beyond parsing", seconds, MOST_SECONDS)
    targets.exit()


if __name__ == "__main__":
    typer.run(main)
