"""The paper's learning-rate schedule."""

from collections.abc import Iterable

from thinc.api import registry, warmup_linear


@registry.schedules("spacy-normnet.WarmupDecay.v1")
def warmup_decay(rate: float, steps: int, warmup: float = 0.1) -> Iterable[float]:
    """Rise to `rate` over the share `warmup` of the steps, then fall to 0 at their end."""
    if steps < 1 or not 0 <= warmup < 1:
        raise ValueError(
            f"The schedule needs steps >= 1 and 0 <= warmup < 1, but has {steps} and {warmup}."
        )
    return warmup_linear(rate, round(warmup * steps), steps)
