"""Which words end up in slots, by their gold tags, and what finding them costs.

python -m benchmarks.phrases DATA [--part PART] [--tuning]

Needs en_core_web_sm and de_core_news_sm. `--tuning` takes the dev files, on which the
rules were tuned, in place of the test files.
"""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc

from spacy_normnet.phrases.word_lists import DATE_WORDS
from spacy_normnet.text.mentions import NAME_TYPES

from .measuring import Targets
from .tickets import Ticket, make_tickets

TAGS = ("PROPN", "NOUN", "VERB", "ADJ")
TREEBANKS = "da_ddt de_gsd en_ewt id_gsd it_isdt nl_alpino sr_set tr_imst"
TIMED_TEXTS = 400
TICKETS = 300
VALUE_TARGETS = {"EMAIL": 99, "URL": 99, "PHONE": 95}
# EWT has no tag for phones. Its own are North American, with or without an area code.
WEB_PHONE = re.compile(r"(?<![\d/.-])(\(?\d{3}\)?[ ./-]{0,2})?\d{3}[.-]\d{4}(?![\d/-])")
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


def read_trees(path: Path, nlp: Language) -> Iterator[Doc]:
    """Read each sentence as a doc with its gold tags and tree. German "im" is two words."""
    for block in path.read_text("utf-8").strip().split("\n\n"):
        lines = (line.split("\t") for line in block.splitlines())
        rows = [row for row in lines if row[0].isdigit()]
        yield Doc(
            nlp.vocab,
            words=[row[1] for row in rows],
            spaces=["SpaceAfter=No" not in row[9] for row in rows],
            pos=[row[3] for row in rows],
            morphs=[row[5] for row in rows],
            heads=[int(row[6]) - 1 if int(row[6]) else i for i, row in enumerate(rows)],
            deps=[row[7] if int(row[6]) else "ROOT" for row in rows],
        )


def recase(sentence: Sentence, change: Callable[[str], str]) -> Sentence:
    """Change the case of each word. A clitic such as "n't" gets no capital of its own."""
    changed = []
    for before, word in zip([None, *sentence], sentence, strict=False):
        is_clitic = before and not before.space and before.text[-1].isalnum()
        text = change(f"x{word.text}")[1:] if is_clitic else change(word.text)
        changed.append(word._replace(text=text))
    return changed


def find_slots(
    nlp: Language, sentences: Sequence[Sentence], docs: Sequence[Doc] = ()
) -> Iterator[list[int | None]]:
    """Give each word of each sentence the start of the slot that it overlaps.

    docs (Sequence[Doc]): The sentences with their annotation, if it is given.
    """
    inputs = docs or map(_text, sentences)
    for sentence, doc in zip(sentences, nlp.pipe(inputs), strict=True):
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


def measure_trees(path: Path, limit: int | None = None) -> dict[str, float]:
    """Print the shares under `core` on a treebank's gold trees."""
    nlp = _add_normnet(spacy.blank(path.name.partition("_")[0]))
    docs = list(islice(read_trees(path, nlp), limit))
    sentences = [[Word(x.text, x.pos_, x.whitespace_) for x in doc] for doc in docs]
    slots = list(find_slots(nlp, sentences, docs))
    shares = _report(f"{path.stem}, gold trees", sentences, slots)
    outcomes = count_whole_names(sentences, slots)
    print(f"  names of several words: {dict(outcomes)}")
    return shares


def main(data: Path, part: str = "all", tuning: bool = False) -> None:
    """Print the figures of a part: core, names, values, languages, time or all."""
    targets, split = Targets(), "dev" if tuning else "test"
    parts = {
        "core": measure_core,
        "names": measure_names,
        "values": measure_values,
        "languages": measure_languages,
        "time": measure_time,
    }
    for measure in parts.values() if part == "all" else [parts[part]]:
        measure(data, split, targets)
    targets.exit()


def measure_core(data: Path, split: str, targets: Targets) -> None:
    web = read_conllu(data / f"ud/en_ewt-ud-{split}.conllu")
    core = _load("en_core_web_sm")
    usual = list(find_slots(core, web))
    _report("EWT", web, usual)
    for casing, change in CASINGS.items():
        recased = [recase(sentence, change) for sentence in web]
        slots = list(find_slots(core, recased))
        shares = _report(f"EWT {casing}", recased, slots, usual)
        if casing == "every word capitalized":
            slots = list(find_slots(_load("en_core_web_sm", truecase=False), recased))
            _report("  without truecasing", recased, slots, usual)
            targets.at_most("Verbs", shares["VERB"], 5)
            targets.at_most("Adjectives", shares["ADJ"], 15)
            targets.at_least("Nouns", shares["NOUN"], 85)
    tweets = _read_tweets(data, split)
    _report("Tweebank", tweets, list(find_slots(core, tweets)))


def measure_names(data: Path, split: str, targets: Targets) -> None:
    nlp = _load_names(types=list(NAME_TYPES))
    tweets = [
        [x for x in tweet if not re.match(r"[@#].|URL\d|http", x.text)]
        for tweet in _read_tweets(data, split)
    ]
    web = read_conllu(data / f"ud/en_ewt-ud-{split}.conllu")
    web, tweets = (list(map(_retag, corpus)) for corpus in (web, tweets))
    _report("EWT, names", web, list(find_slots(nlp, web)))
    shares = _report("Tweebank, names", tweets, list(find_slots(nlp, tweets)))
    targets.at_least("Proper nouns", shares["PROPN"], 90)
    targets.at_most("Other words", shares["other"], 5)
    _report("  with values", tweets, list(find_slots(_load_names(), tweets)))


def measure_values(data: Path, split: str, targets: Targets) -> None:
    """Count the names and values that lie whole in one slot, and those of the right type."""
    nlp = _load_names()
    corpora = {
        "EWT": list(_read_web_values(data / f"ud/en_ewt-ud-{split}.conllu")),
        "Tickets": make_tickets(TICKETS, split),
    }
    for title, tickets in corpora.items():
        seen, whole, typed = (Counter[str]() for _ in range(3))
        docs = nlp.pipe(ticket.text for ticket in tickets)
        for ticket, doc in zip(tickets, docs, strict=True):
            for start, end, kind in ticket.marks:
                slots = doc._.slots.occurrences
                names = [x.name for x in slots if x.start <= start and end <= x.end]
                seen[kind] += 1
                whole[kind] += len(names)
                typed[kind] += any(name.startswith(kind) for name in names)
        for kind, count in sorted(seen.items()):
            print(f"{title}, {kind}: {count}, whole {whole[kind]}, typed {typed[kind]}")
            if kind in VALUE_TARGETS:
                targets.at_least(kind, 100 * whole[kind] / count, VALUE_TARGETS[kind])


def measure_languages(data: Path, split: str, targets: Targets) -> None:
    german = read_conllu(data / f"ud/de_gsd-ud-{split}.conllu")
    slots = list(find_slots(_load("de_core_news_sm"), german))
    outcomes = count_whole_names(german, slots)
    print(f"German-GSD, {outcomes.total()} names of several words")
    targets.at_most("Split", 100 * outcomes["split"] / outcomes.total(), 5)
    targets.at_least("Whole", 100 * outcomes["whole"] / outcomes.total(), 75)
    for treebank in TREEBANKS.split():
        measure_trees(data / f"ud/{treebank}-ud-{split}.conllu")


def measure_time(data: Path, split: str, targets: Targets) -> None:
    web = read_conllu(data / f"ud/en_ewt-ud-{split}.conllu")
    tidy = (x for x in web if x[0].text.istitle() and x[-1].text == ".")
    corpora = {
        "sentences": list(map(_text, islice(tidy, TIMED_TEXTS))),
        "tweets": list(map(_text, _read_tweets(data, split)[:TIMED_TEXTS])),
        "tickets": [x.text for x in make_tickets(TIMED_TEXTS // 8, split)],
    }
    for name, nlp in (
        ("core", _load("en_core_web_sm")),
        ("normnet_names", _load_names()),
    ):
        for title, texts in corpora.items():
            label, cost = (
                f"Time of {name} over the parser's, {title}",
                _cost(nlp, texts),
            )
            if title == "sentences":
                targets.at_most(label, cost, 0.5)
            else:
                print(f"{label}: {cost:.2f}")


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
    return _add_normnet(spacy.load(name), **config)


def _add_normnet(nlp: Language, **config: Any) -> Language:
    model = {"@architectures": "spacy-normnet.ConstantScorer.v1"}
    nlp.add_pipe("normnet", config={"model": model, **config})
    return nlp


def _load_names(**config: Any) -> Language:
    nlp = spacy.load("en_core_web_sm")
    nlp.add_pipe("normnet_names", config=config)
    return nlp


def _read_tweets(data: Path, split: str) -> list[Sentence]:
    return read_conllu(data / f"tweebank/en-ud-tweet-{split}.fixed.conllu")


def _read_web_values(path: Path) -> Iterator[Ticket]:
    """Read the sentences with a word that EWT tags as an address, or with a phone number."""
    for block in path.read_text("utf-8").strip().split("\n\n"):
        text = re.findall(r"(?m)^# text = (.*)", block)[0]
        rows = (line.split("\t") for line in block.splitlines())
        addresses = {row[1] for row in rows if row[4:5] == ["ADD"]}
        marks = [(*x.span(), "PHONE") for x in WEB_PHONE.finditer(text)] + [
            (*x.span(), "EMAIL" if "@" in address else "URL")
            for address in addresses
            # It also tags newsgroups, and hosts' names without a domain.
            if re.search(r"\w@.*\.|\.@|//|^www\.|\.(com|org|net|edu|gov)\b", address)
            for x in re.finditer(re.escape(address.rstrip(".")), text)
        ]
        if marks:
            yield Ticket(text, marks)


def _retag(sentence: Sentence) -> Sentence:
    """Untag weekdays, months and addresses: treebanks call them proper nouns."""
    return [
        x._replace(tag="X")
        if x.tag == "PROPN"
        and (x.text.lower() in DATE_WORDS or re.search(r".@.+\.|//|www\.", x.text))
        else x
        for x in sentence
    ]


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
    """Divide the component's CPU time by that of all before it: the median of 3 rounds."""
    name, normnet = nlp.pipeline[-1]
    ratios = []
    for _ in range(3):
        start = time.process_time()
        docs = list(nlp.pipe(texts, disable=[name]))
        parsed = time.process_time()
        list(normnet.pipe(docs, batch_size=nlp.batch_size))
        ratios.append((time.process_time() - parsed) / (parsed - start))
    return sorted(ratios)[1]


if __name__ == "__main__":
    typer.run(main)
