"""The paper's learning-rate schedule."""

from collections.abc import Iterable
from itertools import count

from thinc.api import registry, warmup_linear

# Without an end, the warm-up is that of a run of this length.
_ASSUMED_STEPS = 300


@registry.schedules("spacy-normnet.WarmupDecay.v1")
def warmup_decay(rate: float, steps: int, warmup: float = 0.1) -> Iterable[float]:
    """Rise to `rate` over the share `warmup` of the steps, then fall to 0 at their end.

    steps (int): 0, as in spaCy's `max_steps`, is no end: the rate rises briefly, and stays.
    """
    if steps < 0 or not 0 <= warmup < 1:
        raise ValueError(
            f"The schedule needs steps >= 0 and 0 <= warmup < 1, but has {steps} and {warmup}."
        )
    if steps == 0:
        rising = round(warmup * _ASSUMED_STEPS)
        return (rate * min(1, (step + 1) / (rising + 1)) for step in count())
    return warmup_linear(rate, round(warmup * steps), steps)
