"""Does the masked LM choose better phrases to hide than simpler ways do?

Every way hides as many words as the names have. The learner is the linear one, and the
figures are from the dev files.
"""

import math
import random
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean

import harness
import spacy

from spacy_normnet.hiding.ways import PhraseFinder, share_of_words
from spacy_normnet.hiding.writing import write_hidden
from spacy_normnet.normnet.records import read_records
from spacy_normnet.phrases.ranges import Phrase, parse_inputs
from spacy_normnet.pipeline.loading import DEFAULT_PIPELINE
from spacy_normnet.text.inputs import TextInput
from spacy_normnet.training.comparison import compare
from spacy_normnet.training.learners import LinearLearner

from .plans import SEEDS, Plan, read_part, read_training
from .train import CACHE

ROWS = 1500
SCORER = {"name": "distilbert/distilbert-base-uncased", "precision": "int8"}

Scored = list[list[tuple[Phrase, float]]]


def score_phrases(items: Sequence[TextInput], file: Path) -> Scored:
    """Give the variability of every head noun, from the file if an earlier run wrote it."""
    if not file.exists():
        nlp = spacy.load(DEFAULT_PIPELINE)
        normnet = nlp.create_pipe(
            "normnet", config={"threshold": -1.0, "model": SCORER}
        )
        docs = normnet.pipe(parse_inputs(nlp, items))
        scores = [
            {x.cut: x.variability or 0 for x in read_records(doc) if x.cut}
            for doc in docs
        ]
        harness.write_json(file, [list(x.items()) for x in scores])
    return [
        [(Phrase(*x), score) for x, score in row] for row in harness.read_json(file)
    ]


def take(
    items: Sequence[TextInput],
    scored: Scored,
    share: float,
    priority: Callable[[Phrase, float], float],
) -> list[list[Phrase]]:
    """Take phrases by priority until they hold a share of all words."""
    ranked = [(priority(*x), i, x[0]) for i, row in enumerate(scored) for x in row]
    chosen: list[list[Phrase]] = [[] for _ in items]
    left = share * sum(len(item.joined.split()) for item in items)
    for _, i, phrase in sorted(ranked, reverse=True):
        if left > 0:
            chosen[i].append(phrase)
            left -= len(items[i].joined[phrase.start : phrase.end].split())
    return [sorted(row) for row in chosen]


def choose_phrases(
    items: Sequence[TextInput], scored: Scored, finder: PhraseFinder, seed: int
) -> dict[str, list[list[Phrase]]]:
    names = finder.find("names", items)
    share, chooser = share_of_words(items, names), random.Random(seed)
    counts = Counter(phrase.key for row in scored for phrase, _ in row)
    priorities: dict[str, Callable[[Phrase, float], float]] = {
        "Random nouns": lambda phrase, score: chooser.random(),
        "The most variable nouns": lambda phrase, score: score,
        # Sorting by this key draws with a chance in proportion to the score.
        "Nouns drawn by variability": lambda _, score: (
            chooser.random() ** (1 / (score + 0.01))
        ),
        "Variable and frequent nouns": lambda x, score: (
            score * math.log1p(counts[x.key])
        ),
        "The least variable nouns": lambda phrase, score: -score,
    }
    return {
        "Names": names,
        "Random words": finder.find("random", items, share=share, seed=seed),
        **{name: take(items, scored, share, x) for name, x in priorities.items()},
    }


def study(plan: Plan) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    for run in plan.pending():
        everything = read_training(plan, run)
        examples = random.Random(0).sample(everything, min(ROWS, len(everything)))
        dev = read_part(plan, run, "ood_dev", everything)
        items, labels = [x.item for x in examples], sorted({x.label for x in examples})
        scored = score_phrases(items, plan.work / f"{run.setting}.json")
        learner, finder = (
            LinearLearner("en", "text"),
            PhraseFinder(DEFAULT_PIPELINE, CACHE),
        )
        variants = {"none": [()]}
        shares = {}
        for seed in SEEDS:
            for way, phrases in choose_phrases(items, scored, finder, seed).items():
                pairs = zip(items, phrases, strict=True)
                hidden = [write_hidden(*pair, learner.style, "en") for pair in pairs]
                variants.setdefault(way, []).append(hidden)
                shares[way] = share_of_words(items, phrases)
        result = {}
        for way, forms in variants.items():
            predictions = (
                learner.fit(examples, x, way).predict(dev, labels) for x in forms
            )
            scores = [compare(dev, labels, {way: x})[way] for x in predictions]
            result[way] = {
                "share": shares.get(way, 0),
                "f1": mean(x.f1 for x in scores),
                "auc": mean(x.auc for x in scores),
            }
        plan.save(run.name, result)
