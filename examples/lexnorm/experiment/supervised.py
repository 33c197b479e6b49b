"""Train on each set, and evaluate beside the most-frequent-replacement baseline."""

import time
from functools import partial
from typing import Any

from spacy_normnet.bulk.lexnorm import apply_to_posts, train_pipeline
from spacy_normnet.formats.multilexnorm import Post
from spacy_normnet.lexnorm.evaluation import compare
from spacy_normnet.lexnorm.model.metrics import replace_most_frequent

from .plan import Plan


def run(plan: Plan) -> None:
    for name in plan.sets:
        plan.run_once(name, partial(_measure, plan, name, None))
    if "en" in plan.sets:
        plan.run_once("en-masked-lm", partial(_measure, plan, "en", plan.masked_lm))


def _measure(plan: Plan, name: str, masked_lm: str | None) -> dict[str, Any]:
    gold: list[Post] = []
    ours: list[Post] = []
    baseline: list[Post] = []
    seconds = []
    for training, held_out in plan.splits(name):
        start = time.process_time()
        nlp = train_pipeline(training, name, masked_lm)
        seconds.append(time.process_time() - start)
        gold += held_out
        ours += apply_to_posts(nlp, held_out)
        baseline += replace_most_frequent(training, held_out)
    return {
        "lexnorm": compare(gold, ours)._asdict(),
        "mfr": compare(gold, baseline)._asdict(),
        "training_seconds": round(max(seconds)),
    }
