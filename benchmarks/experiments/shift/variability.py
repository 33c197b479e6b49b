"""Does a masked language model choose better phrases to mask than a tagger does?"""

import spacy

from .plans import Plan, draw
from .train import measure, unlabel

SCORER = {"name": "distilbert/distilbert-base-uncased", "precision": "int8"}
STRATEGIES = ("none", "random", "names", "nouns", "unpredictable")


def study(plan: Plan) -> None:
    """Score each masking strategy, with new text, on the dev files."""
    nlp = spacy.load("en_core_web_sm")
    nlp.add_pipe("normnet", config={"model": SCORER})
    for run in plan.pending():
        sample, scores = draw(plan, run), {}
        for hide in STRATEGIES:
            pipeline = nlp if hide == "unpredictable" else None
            new = unlabel(sample.new)
            options = {"hide": hide, "pipeline": pipeline, "learner": "embeddings"}
            scores[hide] = measure(sample, new=new, **options)["model"]
        plan.save(run.name, scores)
