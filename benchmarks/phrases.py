"""Which words end up in slots, by their gold tags, and what finding them costs.

python -m benchmarks.phrases DATA [--tuning]

Needs en_core_web_sm and de_core_news_sm. `--tuning` takes the files that the rules were
tuned on, in place of the test files.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import typer
from spacy.language import Language

from .measuring import Targets, time_in_turns

TAGS = ("PROPN", "NOUN", "VERB", "ADJ")
NAMES = {"get_spans": {"@misc": "spacy-normnet.Names.v1"}}
CASINGS: dict[str, Callable[[str], str]] = {
    "every word capitalized": lambda x: x[:1].upper() + x[1:],
    "in capitals": str.upper,
    "in lower case": str.lower,
}


class Word(NamedTuple):
    text: str
    tag: str
    space: str


Sentence = list[Word]


def read_conllu(path: Path) -> list[Sentence]:
    """Read each sentence's surface words. "don't" is two, and German "im" one."""
    sentences = []
    for block in path.read_text("utf-8").strip().split("\n\n"):
        rows = [x.split("\t") for x in block.splitlines() if not x.startswith("#")]
        rows = [row for row in rows if "." not in row[0]]
        words = []
        while rows:
            row = rows.pop(0)
            first, _, last = row[0].partition("-")
            parts = [rows.pop(0) for _ in range(int(first), int(last or 0) + 1)] or [
                row
            ]
            if "".join(part[1] for part in parts) != row[1]:
                parts = [[*row[:3], parts[0][3]]]
            words += [Word(part[1], part[3], "") for part in parts]
            words[-1] = words[-1]._replace(space=" " * ("SpaceAfter=No" not in row[9]))
        sentences.append(words)
    return sentences


def recase(sentence: Sentence, change: Callable[[str], str]) -> Sentence:
    """Change the case of each word. A clitic such as "n't" gets no capital of its own."""
    changed = []
    for before, word in zip([None, *sentence], sentence, strict=False):
        is_clitic = before and not before.space and before.text[-1].isalnum()
        text = change(f"x{word.text}")[1:] if is_clitic else change(word.text)
        changed.append(word._replace(text=text))
    return changed


def find_slots(
    nlp: Language, sentences: Sequence[Sentence]
) -> Iterator[list[int | None]]:
    """Give each word of each sentence the start of the slot that it overlaps."""
    for sentence, doc in zip(sentences, nlp.pipe(map(_text, sentences)), strict=True):
        starts = {
            i: x.start for x in doc._.slots.occurrences for i in range(x.start, x.end)
        }
        slots, offset = [], 0
        for word in sentence:
            inside = (
                starts[i] for i in range(offset, offset + len(word.text)) if i in starts
            )
            slots.append(next(inside, None))
            offset += len(word.text + word.space)
        yield slots


def main(data: Path, tuning: bool = False) -> None:
    """Print each figure, beside its target if it has one."""
    targets = Targets()
    split = "dev" if tuning else "test"
    web = read_conllu(data / f"ud/en_ewt-ud-{split}.conllu")
    tweets = read_conllu(
        data / f"tweebank/en-ud-tweet-{'train' if tuning else 'test'}.fixed.conllu"
    )
    core, plain = _load("en_core_web_sm"), _load("en_core_web_sm", truecase=False)

    usual = list(find_slots(core, web))
    _report("EWT", web, usual)
    for casing, change in CASINGS.items():
        recased = [recase(sentence, change) for sentence in web]
        for nlp, suffix in ((plain, ", without truecasing"), (core, "")):
            slots = list(find_slots(nlp, recased))
            shares = _report(f"EWT {casing}{suffix}", recased, slots, usual)
        if casing == "every word capitalized":
            targets.at_most("Verbs", shares["VERB"], 5)
            targets.at_most("Adjectives", shares["ADJ"], 15)
            targets.at_least("Nouns", shares["NOUN"], 85)
    shares = _report("Tweebank", tweets, list(find_slots(core, tweets)))
    targets.at_most("Verbs", shares["VERB"], 4)

    names = _load("en_core_web_sm", **NAMES)
    _report("EWT, names", web, list(find_slots(names, web)))
    bare = [
        [x for x in tweet if not re.match(r"[@#].|URL\d|http", x.text)]
        for tweet in tweets
    ]
    shares = _report(
        "Tweebank without tags, names", bare, list(find_slots(names, bare))
    )
    targets.at_least("Proper nouns", shares["PROPN"], 88)
    targets.at_most("Other words", shares["other"], 6)

    german = read_conllu(data / f"ud/de_gsd-ud-{split}.conllu")
    outcomes = count_whole_names(
        german, list(find_slots(_load("de_core_news_sm"), german))
    )
    print(f"German-GSD, {outcomes.total()} names of several words")
    targets.at_most("Split", 100 * outcomes["split"] / outcomes.total(), 5)
    targets.at_least("Whole", 100 * outcomes["whole"] / outcomes.total(), 75)

    texts = [_text(x) for x in web if x[0].text.istitle() and x[-1].text == "."]
    for name, nlp in (("core", core), ("names", names)):
        targets.at_most(f"Time of {name} over the parser's", _cost(nlp, texts), 0.5)
    targets.exit()


def count_whole_names(
    sentences: Sequence[Sentence], slots: Sequence[list[int | None]]
) -> Counter[str]:
    """Count the runs of proper nouns that are whole in one slot, split, or left."""
    outcomes: Counter[str] = Counter()
    for sentence, row in zip(sentences, slots, strict=True):
        for tag, run in groupby(
            zip(sentence, row, strict=True), key=lambda x: x[0].tag
        ):
            if len(own := [slot for _, slot in run]) > 1 and tag == "PROPN":
                kind = "left" if own[0] is None else "whole"
                outcomes["split" if len(set(own)) > 1 else kind] += 1
    return outcomes


def _load(name: str, **config: Any) -> Language:
    nlp = spacy.load(name)
    model = {"@architectures": "spacy-normnet.ConstantScorer.v1"}
    nlp.add_pipe("normnet", config={"model": model, **config})
    return nlp


def _text(sentence: Sentence) -> str:
    return "".join(word.text + word.space for word in sentence).rstrip()


def _report(
    title: str,
    sentences: Sequence[Sentence],
    slots: Sequence[list[int | None]],
    usual: Sequence[list[int | None]] | None = None,
) -> dict[str, float]:
    """Print the share of each tag's words that are in a slot, in percent."""
    taken: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for sentence, row in zip(sentences, slots, strict=True):
        for word, slot in zip(sentence, row, strict=True):
            tags = [word.tag] + ["other"] * (word.tag not in ("PROPN", "PUNCT"))
            seen.update(tags)
            taken.update(tags * (slot is not None))
    shares = {tag: 100 * taken[tag] / seen[tag] for tag in (*TAGS, "other")}
    if usual is not None:
        same = [a == b for a, b in zip(slots, usual, strict=True)]
        shares["sentences as in sentence case"] = 100 * sum(same) / len(same)
    print(f"{title}:", ", ".join(f"{tag} {share:.1f}" for tag, share in shares.items()))
    return shares


def _cost(nlp: Language, texts: Sequence[str]) -> float:
    """Time the component against all that runs before it, as the median of five rounds."""
    docs = list(nlp.pipe(texts, disable=["normnet"]))
    normnet: Any = nlp.get_pipe("normnet")
    jobs = {
        "parser": lambda: list(nlp.pipe(texts, disable=["normnet"])),
        "phrases": lambda: list(normnet.pipe(docs, batch_size=nlp.batch_size)),
    }
    seconds, _ = time_in_turns(jobs, 5)
    return sorted(b / a for a, b in zip(*seconds.values(), strict=True))[2]


if __name__ == "__main__":
    typer.run(main)
