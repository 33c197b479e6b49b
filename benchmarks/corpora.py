"""Texts from public data sets, read from the folder that docs/development.md describes."""

import json
import random
import re
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree


def reviews(data: Path, file: str) -> list[str]:
    """Restaurant review sentences from a SemEval-2014 or MAMS file."""
    sentences = ElementTree.parse(data / file).iter("sentence")
    return _distinct(sentence.findtext("text", "") for sentence in sentences)


def web_text(data: Path, split: str) -> list[str]:
    """Sentences of the English Web Treebank."""
    lines = (data / f"ud/en_ewt-ud-{split}.conllu").read_text("utf-8").splitlines()
    return _distinct(
        x.removeprefix("# text = ") for x in lines if x.startswith("# text = ")
    )


def web_documents(data: Path, split: str) -> list[str]:
    """The English Web Treebank's documents of 300 words and more."""
    documents = map(" ".join, _sentences_by_document(data, split))
    return _distinct(x for x in documents if len(x.split()) >= 300)


def tickets(data: Path, split: str) -> list[str]:
    """Texts of 100 to 125 words: the first sentences of the treebank's documents."""
    openings = (
        next(
            (x for x in accumulate(parts, "{} {}".format) if len(x.split()) >= 100), ""
        )
        for parts in _sentences_by_document(data, split)
    )
    return _distinct(x for x in openings if 0 < len(x.split()) <= 125)


def training_reviews(data: Path) -> list[str]:
    """What the one-pass scorer is distilled on, and what settings were chosen on."""
    files = ("rest14/Restaurants_Train_v2.xml", "mams/train.xml", "mams/val.xml")
    return _distinct(text for file in files for text in reviews(data, file))


def held_out_reviews(data: Path) -> list[str]:
    """Rest14's test sentences, less those that are among the training reviews."""
    seen = {_letters(text) for text in training_reviews(data)}
    texts = reviews(data, "rest14/Restaurants_Test_Gold.xml")
    return [text for text in texts if _letters(text) not in seen]


def mixed_genres(data: Path, per_genre: int) -> dict[str, list[str]]:
    """Training and development texts of five genres."""
    news = (data / "mrpc/train.tsv").read_text(encoding="utf-8-sig").splitlines()[1:]
    genres = {
        "reviews": reviews(data, "rest14/Restaurants_Train_v2.xml"),
        "news": _distinct(line.split("\t")[3] for line in news),
        "questions": _first_texts(data / "qqp/train_9k.json"),
        "fiction, speech and guides": _first_texts(data / "mnli/train_9k.json"),
        "web": web_text(data, "dev"),
    }
    return {genre: texts[:per_genre] for genre, texts in genres.items()}


def _sentences_by_document(data: Path, split: str) -> list[list[str]]:
    text = (data / f"ud/en_ewt-ud-{split}.conllu").read_text("utf-8")
    return [re.findall(r"^# text = (.*)", x, re.M) for x in text.split("# newdoc")]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _first_texts(path: Path) -> list[str]:
    return _distinct(pair["text_a"] for pair in json.loads(path.read_bytes()).values())


def _distinct(texts: Iterable[str]) -> list[str]:
    """Without repeats, which the fast path would get for free, in a fixed random order."""
    distinct = list({text.strip().lower(): text.strip() for text in texts}.values())
    random.Random(0).shuffle(distinct)
    return distinct
