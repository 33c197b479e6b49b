"""How often words in Latin letters are capitalized, whatever their language.

The table is derived from the frequencies in XLM-R's vocabulary (Conneau et al., 2020; MIT
licence) by `python -m benchmarks.case_odds`. Saved rankers depend on it.
"""

import gzip
import math
from functools import cache
from pathlib import Path

CASE_ODDS_FILE = Path(__file__).with_name("case_odds.tsv.gz")
LONGEST_PIECE = 16


def look_up_case(word: str) -> tuple[float, float, float]:
    """Look up the longest start of a word in lower case that the table has.

    RETURNS (tuple): The log-odds of a first capital, those of all capitals, and how many
        of the word's letters are left over.
    """
    table = _read_table()
    for size in range(min(len(word), LONGEST_PIECE), 1, -1):
        if odds := table.get(word[:size]):
            return (*odds, len(word) - size)
    return math.nan, math.nan, math.nan


@cache
def _read_table() -> dict[str, tuple[float, float]]:
    """A line has the two log-odds, and then all pieces that have them."""
    table: dict[str, tuple[float, float]] = {}
    for line in gzip.decompress(CASE_ODDS_FILE.read_bytes()).decode().splitlines():
        first, every, *pieces = line.split("\t")
        table |= dict.fromkeys(pieces, (float(first), float(every)))
    return table
