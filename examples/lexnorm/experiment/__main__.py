from harness import main

from . import cross_lingual, english, supervised
from .plans import SETS, Plan, make_runs, unpack
from .report import write_report

steps = {
    "unpack": unpack,
    "supervised": supervised.run,
    "cross-lingual": cross_lingual.run,
    "weights": cross_lingual.write_weights,
    "english": english.run,
}
main([Plan("", make_runs(SETS))], steps, write_report, "lexnorm.md")
