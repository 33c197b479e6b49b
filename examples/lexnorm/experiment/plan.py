"""The data sets, and where their files and results lie."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy_normnet.files import replacing_file
from spacy_normnet.formats.multilexnorm import Post, read_annotated

SETS = ("da", "de", "en", "es", "hr", "iden", "it", "nl", "sl", "sr", "tr", "trde")
WITHOUT_DEV = ("da", "es", "it", "tr", "trde")


@dataclass(frozen=True)
class Plan:
    data: Path = Path("assets")
    results: Path = Path("results")
    work: Path = Path("work")
    sets: tuple[str, ...] = SETS
    folds: int = 5
    masked_lm: str = "google-bert/bert-base-uncased"

    def file(self, name: str) -> Path:
        # Weasel goes on after a failed download, so the files are checked here.
        if not (self.data / name).exists():
            raise ValueError(
                f"'{self.data / name}' is missing. Run `spacy project assets`, or name a "
                "folder that holds it: spacy project run all . --vars.data FOLDER"
            )
        return self.data / name

    def posts(self, name: str, part: str) -> list[Post]:
        return read_annotated(self.file(f"multilexnorm/{name}/{part}.norm"))

    def splits(self, name: str) -> Iterator[tuple[list[Post], list[Post]]]:
        """Yield posts to train on, and posts to evaluate on."""
        posts = self.posts(name, "train")
        if name not in WITHOUT_DEV:
            yield posts, self.posts(name, "dev")
            return
        for fold in range(self.folds):
            others = [post for i, post in enumerate(posts) if i % self.folds != fold]
            yield others, posts[fold :: self.folds]

    def run_once(self, name: str, measure: Callable[[], Any]) -> None:
        """A result's file marks it as done, so a stopped run resumes."""
        if not (self.results / f"{name}.json").exists():
            content = json.dumps(measure(), indent=1)
            with replacing_file(self.results / f"{name}.json") as stream:
                stream.write(f"{content}\n".encode())
            print(f"{name}: done", flush=True)

    def result(self, name: str) -> Any:
        file = self.results / f"{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else None
