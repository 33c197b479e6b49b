"""The values of the `speed` setting: what each gives up, from exact to fastest."""

from typing import NamedTuple


class Speed(NamedTuple):
    """The shortcuts that scoring may take.

    skips (bool): Leave out the phrases that can get no slot.
    gap (int | None): Phrases over this many word pieces apart share a pass.
    redo (tuple[float, float]): A score from a shared pass is redone alone if it lies within
        so many nats below or above the threshold. Sharing mostly lowers a score.
    takes_int8 (bool): On a CPU, the precision "auto" is int8.
    """

    skips: bool = False
    gap: int | None = None
    redo: tuple[float, float] = (0.0, 0.0)
    takes_int8: bool = False

    def in_precision(self, precision: str) -> "Speed":
        """Share less and redo more in int8, which changes some decisions by itself."""
        if precision == "int8" and any(self.redo):
            return self._replace(gap=24, redo=(1.2, 0.6))
        return self


SPEEDS = {
    "exact": Speed(),
    "lean": Speed(skips=True),
    "fast": Speed(skips=True, gap=12, redo=(0.8, 0.5)),
    "faster": Speed(skips=True, gap=12, redo=(0.8, 0.5), takes_int8=True),
    "fastest": Speed(skips=True, gap=4, takes_int8=True),
}


def get_speed(name: str) -> Speed:
    if name not in SPEEDS:
        raise ValueError(
            f"Unknown value {name!r} for speed. Use one of: {', '.join(SPEEDS)}."
        )
    return SPEEDS[name]
