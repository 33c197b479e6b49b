"""Train on each set, and evaluate beside the most-frequent-replacement baseline."""

import time
from typing import Any

from spacy_normnet.bulk.lexnorm import apply_to_posts, train_pipeline
from spacy_normnet.lexnorm.evaluation import compare
from spacy_normnet.lexnorm.model.metrics import replace_most_frequent

from .plans import Plan


def run(plan: Plan) -> None:
    for name, _, dataset in plan.pending_in("supervised"):
        masked_lm = plan.masked_lm if name.endswith("masked-lm") else None
        plan.save(name, _measure(plan, dataset, masked_lm))


def _measure(plan: Plan, name: str, masked_lm: str | None) -> dict[str, Any]:
    gold, ours, baseline, seconds = [], [], [], []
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
