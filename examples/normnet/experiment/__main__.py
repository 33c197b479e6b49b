from harness import main

from .convert import convert, unpack
from .normalize import calibrate, normalize
from .plans import PLANS
from .report import write_report
from .train import train

steps = {x.__name__: x for x in (unpack, convert, calibrate, normalize, train)}
main(list(PLANS.values()), steps, write_report, "paper.md")
