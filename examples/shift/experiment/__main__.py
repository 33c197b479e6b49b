from harness import main

from .plans import LINEAR, TRANSFORMER, VARIABILITY
from .report import write_report
from .train import train
from .variability import study

steps = {"train": train, "study": study}
main([LINEAR, TRANSFORMER, VARIABILITY], steps, write_report, "shift.md")
