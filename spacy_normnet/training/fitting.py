"""Fit the chosen model, and record what was measured in its meta."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language

from ..hiding.ways import PhraseFinder
from ..pipeline.loading import read_language
from .comparison import compare, fit_boundary
from .data import Example
from .evidence import split_texts
from .learners import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    LinearLearner,
    TransformerLearner,
    count_steps,
)
from .selection import LINEAR_PARTS, Selection, select
from .summary import MOVED_BOUNDARY, write_sentence, write_table
from .trials import Trainer

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
META_KEY = "normnet_training"


class Training(NamedTuple):
    """The settings of `train`, once they have been checked."""

    hide: str
    learner: str
    encoder: str | None
    steps: int | None
    seed: int
    pipeline: str | Language

    def run(
        self,
        examples: Sequence[Example],
        dev: Sequence[Example] | None,
        tests: Mapping[str, Sequence[Example]],
        folder: Path,
    ) -> Language:
        """Train a pipeline, and report on each set of test examples under its name."""
        pipeline, task = self.pipeline, examples[0].task
        lang = read_language(pipeline)
        finder, tfidf = PhraseFinder(pipeline, folder), LinearLearner(lang, task)
        trainer = linear = Trainer(tfidf, finder, lang, self.seed)
        settings: dict[str, Any] = {"learner": self.learner, "seed": self.seed}
        if self.learner == "transformer":
            steps = self.steps or count_steps(len(examples))
            encoder = self.encoder or (
                DEFAULT_ENCODER if lang == "en" else MULTILINGUAL_ENCODER
            )
            learner = TransformerLearner(lang, task, encoder, steps, self.seed, folder)
            trainer = Trainer(learner, finder, lang, self.seed)
            settings.update(encoder=encoder, steps=steps)
        else:
            tfidf.tune(*split_texts(examples, LINEAR_PARTS, self.seed)[0])

        selection = Selection(self.hide, {}, {})
        if self.hide == "auto":
            selection = select(trainer, linear, examples, dev)
        # The baseline and the control are tested too, where they cost only seconds.
        is_compared = self.hide == "auto" and bool(tests) and trainer is linear
        shares = {
            way: x["share"] for way, x in selection.findings.get("ways", {}).items()
        }
        for way in ["none", "random"] * is_compared + [selection.way]:
            if way not in selection.models:
                logger.info(
                    "Training with --hide %s on %d rows ...", way, len(examples)
                )
                selection.models[way], shares[way] = trainer.fit(way, examples)

        labels = sorted({example.label for example in examples})
        reported = {"dev": dev, **tests} if dev and not selection.findings else tests
        result = {
            "version": FORMAT_VERSION,
            **settings,
            "rows": len(examples),
            "requested": self.hide,
            "hide": selection.way,
            "share": shares[selection.way],
            **{"evidence": None, "ways": {}, "gain_over_random": None}
            | selection.findings,
            "scores": {
                name: _score(selection, rows, labels, has_dev=dev is not None)
                for name, rows in reported.items()
            },
        }
        result.update(table=write_table(result), summary=write_sentence(result))
        nlp = selection.models[selection.way].to_pipeline()
        nlp.meta.update({"name": "classifier", META_KEY: result})
        return nlp


def _score(
    selection: Selection, rows: Sequence[Example], labels: Sequence[str], has_dev: bool
) -> dict[str, Any]:
    """Score the chosen model, and the baseline and the control if there are any."""
    models, judged = selection.models, selection.judged
    ways = [x for x in dict.fromkeys(["none", selection.way, "random"]) if x in models]
    scores = {way: models[way].predict(rows, labels) for way in ways}
    if has_dev and judged:
        factors = fit_boundary(models["none"].predict(judged, labels), judged, labels)
        moved = scores["none"] * factors
        scores[MOVED_BOUNDARY] = moved / moved.sum(1, keepdims=True)
    return {way: x.to_json() for way, x in compare(rows, labels, scores).items()}
