"""Run `--hide auto`, and test its choice beside the baseline and the control."""

from pathlib import Path

from spacy_normnet.pipeline.loading import DEFAULT_PIPELINE
from spacy_normnet.training.fitting import META_KEY, Training

from .plans import TEST_ROWS, Plan, read_part, read_training

# Parses and models are kept here, so that the workflows share them and resume.
CACHE = Path("work/cache")


def train(plan: Plan) -> None:
    CACHE.mkdir(parents=True, exist_ok=True)
    for run in plan.pending():
        examples = read_training(plan, run)
        dev = (
            read_part(plan, run, "ood_dev", examples) if run.evidence == "dev" else None
        )
        tests = {part: read_part(plan, run, part, examples) for part in TEST_ROWS}
        training = Training(
            "auto", plan.name, None, run.steps, run.seed, DEFAULT_PIPELINE
        )
        result = training.run(examples, dev, tests, CACHE).meta[META_KEY]
        plan.save(run.name, {key: x for key, x in result.items() if key != "table"})
