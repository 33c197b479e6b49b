from harness import main

from .measure import measure
from .report import write_report
from .runs import RUNS, Plan

main([Plan("recipe", RUNS)], {"train": measure}, write_report, "recipe.md")
