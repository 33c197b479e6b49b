"""Which runs each workflow has, and where their files go."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .sources import SEMEVAL, TREEBANKS

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DISTILMBERT = "distilbert/distilbert-base-multilingual-cased"
MBERT = "google-bert/bert-base-multilingual-cased"


class Run(NamedTuple):
    """corpora (tuple[str, ...]): The first is the one it is evaluated on.
    start (str | None): The run whose encoder and head it goes on training.
    """

    name: str
    encoder: str
    corpora: tuple[str, ...]
    epochs: int
    start: str | None = None


@dataclass(frozen=True)
class Plan:
    """xsid_limit, limit (int): The most examples from xSID's English training set, and
    from any other file that is trained on, or of SemEval's.
    """

    name: str
    runs: tuple[Run, ...]
    xsid_limit: int = 1_000_000
    limit: int = 1_000_000
    data: Path = Path("assets")
    results_root: Path = Path("results")

    @property
    def work(self) -> Path:
        return Path("work", self.name)

    def file(self, name: str) -> Path:
        # Weasel goes on after a failed download, so the files are checked here.
        if not (self.data / name).exists():
            raise ValueError(
                f"'{self.data / name}' is missing. Name a folder that holds it: "
                "spacy project run WORKFLOW . --vars.data FOLDER"
            )
        return self.data / name

    def result_file(self, name: str) -> Path:
        return self.results_root / self.name / f"{name}.json"

    def result(self, name: str) -> Any:
        file = self.result_file(name)
        return json.loads(file.read_bytes()) if file.exists() else None


def make_runs(
    encoder: str, with_head: str, targets: Iterable[str], epochs: tuple[int, int]
) -> tuple[Run, ...]:
    """with_head (str): The encoder for aux-mlm, which needs a masked-LM head.
    epochs (tuple[int, int]): For xSID, and for the smaller sets.
    """
    few, more = epochs
    runs = [
        Run(f"xsid-{Path(name).name}", name, ("xsid",), few)
        for name in dict.fromkeys([encoder, with_head])
    ]
    for lang in targets:
        runs.append(Run(f"xsid-ud-{lang}", encoder, ("xsid", f"ud_{lang}"), few))
        runs.append(Run(f"xsid-mlm-{lang}", with_head, ("xsid", f"mlm_{lang}"), few))
    runs.append(Run("semeval-joint", encoder, tuple(SEMEVAL), few))
    for task in SEMEVAL:
        runs.append(Run(f"{task}-tuned", encoder, (task,), more, "semeval-joint"))
        runs.append(Run(f"{task}-single", encoder, (task,), more))
    return (*runs, Run("lexnorm-en", encoder, ("lexnorm_en",), 2 * more))


PLANS = {
    "cpu": Plan(
        "cpu", make_runs(MINILM, DISTILMBERT, ("da", "tr"), (1, 2)), 12_000, 1500
    ),
    "paper": Plan("paper", make_runs(MBERT, MBERT, TREEBANKS, (20, 20))),
}
