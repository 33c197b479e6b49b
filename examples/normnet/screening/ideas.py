"""Each idea is a view of a row for training, and one for prediction."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, partial
from string import ascii_uppercase
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from scipy.stats import fisher_exact
from transformers import AutoModel, AutoTokenizer

from spacy_normnet.prompts.tasks import Item
from spacy_normnet.slots import map_span

Row = dict[str, Any]
View = Callable[[Row], Item]
LABELS = ["negative", "neutral", "positive"]
NOUNS = ["thing", "item", "object", "part", "piece", "unit", "element", "matter"]


class Idea(NamedTuple):
    train: View
    predict: View
    second: View | None = None
    expand: Callable[[list[Row]], list[Row]] = list


def edit(row: Row, edits: list[tuple[int, int, str]]) -> Item:
    text, moved, done = "", [], 0
    for start, end, new in sorted(edits):
        if start >= done:
            text += row["text"][done:start]
            moved.append((start, end, len(text), len(text) + len(new)))
            text, done = text + new, end
    return Item(text + row["text"][done:], aspect=map_span(*row["aspect"], moved))


def touches(span: list[int], row: Row) -> bool:
    return span[0] < row["aspect"][1] and row["aspect"][0] < span[1]


def raw(row: Row) -> Item:
    return edit(row, [])


def letters(row: Row, keep: Callable[[Row], bool], shuffle: bool = False) -> Item:
    cores = [core for core in row["cores"] if keep(core)]
    order = random.sample(ascii_uppercase, 26) if shuffle else ascii_uppercase
    names = dict(zip(dict.fromkeys(c["key"] for c in cores), order, strict=False))
    return edit(row, [(*c["cut"], f'"{names[c["key"]]}"') for c in cores])


def nouns(row: Row) -> Item:
    keys = list(dict.fromkeys(core["key"] for core in row["cores"]))
    return edit(
        row,
        [
            (*c["core"], NOUNS[keys.index(c["key"]) % 8] + "s" * (c["tag"] == "NNS"))
            for c in row["cores"]
        ],
    )


def hide_aspect(row: Row) -> Item:
    return edit(row, [(*row["aspect"], "thing")])


def join(rows: list[Row]) -> list[Row]:
    """Half of the rows get another row's sentence before or after them."""
    joined = []
    for row in rows:
        other = random.choice(rows)
        if random.random() < 0.5 and len(other["text"]) < 90:
            first, second = random.sample([row, other], 2)
            lead = first["text"].rstrip(" .!") + random.choice(
                [", ", ", but ", " and "]
            )
            moved = [
                c | {k: [i + len(lead) for i in c[k]] for k in ("cut", "core")}
                for c in second["cores"]
            ]
            row = row | {
                "text": lead + second["text"],
                "cores": first["cores"] + moved,
                "aspect": [i + len(lead) * (row is second) for i in row["aspect"]],
            }
        joined.append(row)
    return joined


def add_bystanders(rows: list[Row]) -> list[Row]:
    """A bare noun that is no aspect of its sentence becomes a neutral one."""
    by_text = defaultdict(list)
    for row in rows:
        by_text[row["text"]].append(row)
    more = [
        same[0] | {"aspect": core["core"], "label": "neutral"}
        for same in by_text.values()
        for core in same[0]["cores"]
        if core["is_bare"]
        and core["dep"] == "pobj"
        and not any(touches(core["cut"], row) for row in same)
    ]
    return rows + random.sample(more, min(len(more), len(rows) // 6))


def flagged(rows: list[Row]) -> set[str]:
    totals = Counter(row["label"] for row in rows)
    counts = defaultdict(Counter)
    for row in rows:
        for key in {core["key"] for core in row["cores"]}:
            counts[key][row["label"]] += 1
    return {
        key
        for key, n in counts.items()
        for label in LABELS
        if n.total() >= 5
        and fisher_exact(
            [
                [n[label], n.total() - n[label]],
                [
                    totals[label] - n[label],
                    len(rows) - totals[label] - n.total() + n[label],
                ],
            ],
            "greater",
        ).pvalue
        < 0.01
    }


def make_swap(rows: list[Row], rate: float) -> View:
    pool = defaultdict(list)
    for row in rows:
        for core in row["cores"]:
            pool[core["tag"]].append(row["text"][slice(*core["core"])])

    def swap(row: Row) -> Item:
        new = {
            c["key"]: random.choice(pool[c["tag"]] or pool["NN"]) for c in row["cores"]
        }
        chosen = {key for key in new if random.random() < rate}
        return edit(
            row,
            [(*c["core"], new[c["key"]]) for c in row["cores"] if c["key"] in chosen],
        )

    return swap


def make_typed(rows: list[Row]) -> View:
    """Each noun becomes the commonest of its cluster, among 16 of word vectors."""
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = (x.from_pretrained(name) for x in (AutoTokenizer, AutoModel))

    @cache
    @torch.no_grad()
    def embed(key: str) -> np.ndarray:
        states = model(**tokenizer(key, return_tensors="pt")).last_hidden_state[0]
        return torch.nn.functional.normalize(states.mean(0), dim=0).numpy()

    counts = Counter(core["key"] for row in rows for core in row["cores"])
    common = [key for key, _ in counts.most_common(600)]
    centres, members = kmeans2(
        np.array(list(map(embed, common))), 16, minit="++", rng=0
    )
    names = [common[list(members).index(i)] for i in range(16)]
    print(names)

    def typed(row: Row) -> Item:
        nearest = (
            ((centres - embed(c["key"])) ** 2).sum(1).argmin() for c in row["cores"]
        )
        return edit(
            row,
            [
                (*c["core"], names[i])
                for c, i in zip(row["cores"], nearest, strict=True)
            ],
        )

    return typed


def make_idea(name: str, rows: list[Row]) -> Idea:
    name, *extras = name.split("+")
    scored = partial(letters, keep=lambda core: core["is_normalized"])
    every = partial(letters, keep=lambda core: True)
    found = flagged(rows) if name == "flagged" else set()
    only_found = partial(letters, keep=lambda core: core["key"] in found)
    typed = make_typed(rows) if name == "typed" else raw
    idea = {
        "typed": Idea(typed, typed),
        "raw": Idea(raw, raw),
        "core": Idea(scored, scored),
        "every": Idea(every, every),
        "shuffled": Idea(partial(every, shuffle=True), every),
        "nouns": Idea(nouns, nouns),
        "aspect": Idea(hide_aspect, hide_aspect),
        "flagged": Idea(only_found, only_found),
        "swap": Idea(make_swap(rows, 1.0), raw),
        "consistency": Idea(raw, raw, second=every),
    }[name]
    steps = [{"join": join, "bystanders": add_bystanders}[x] for x in extras]

    def expand(rows: list[Row]) -> list[Row]:
        for step in steps:
            rows = step(rows)
        return list(rows)

    return idea._replace(expand=expand)
