"""Pipelines that need no masked LM."""

CONSTANT = {"@architectures": "spacy-normnet.ConstantScorer.v1"}
NAMES = {
    "get_spans": {"@misc": "spacy-normnet.Names.v1"},
    "slot_format": "{type}_{number}",
}


def add_normnet(nlp, **config):
    nlp.add_pipe("normnet", config={"model": CONSTANT, **config})
    return nlp
