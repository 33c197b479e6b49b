"""The learners of `train`. A new one is a file here, and a line in `LEARNERS`."""

from importlib import import_module

from .base import Learner, Settings

# Imported on first use, since two of them load torch.
LEARNERS = {
    "embeddings": "EmbeddingLearner",
    "linear": "LinearLearner",
    "transformer": "TransformerLearner",
}


def choose_learner(name: str | None, encoder: str | None, steps: int | None) -> str:
    """Name the learner that the options ask for, or refuse them."""
    is_tuned = encoder is not None or steps is not None
    name = name or ("transformer" if is_tuned else "embeddings")
    if name not in LEARNERS:
        raise ValueError(
            f"Unknown learner {name!r}. Use one of: {', '.join(LEARNERS)}."
        )
    if name == "linear" and is_tuned:
        raise ValueError("--learner linear takes neither --encoder nor --steps.")
    if name == "embeddings" and steps is not None:
        raise ValueError("--steps is for --learner transformer.")
    if steps is not None and steps < 1:
        raise ValueError(f"steps must be positive, but it is {steps}.")
    return name


def make_learner(name: str, settings: Settings) -> Learner:
    module = import_module(f".{name}", __name__)
    learner: Learner = getattr(module, LEARNERS[name])(settings)
    return learner
