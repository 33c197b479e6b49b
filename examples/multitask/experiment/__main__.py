from harness import main

from .plans import PLANS
from .report import write_report
from .train import train

main(list(PLANS.values()), {"train": train}, write_report, "multitask.md")
