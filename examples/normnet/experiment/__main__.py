from pathlib import Path

from benchmarks.harness import Experiment

from .convert import convert, unpack
from .normalize import calibrate, normalize
from .plans import PLANS
from .report import write_report
from .smoke import smoke
from .train import train, train_default

steps = {x.__name__: x for x in (unpack, convert, calibrate, normalize, train)}
steps["train-default"] = train_default
experiment = Experiment(
    "paper", Path(__file__).parents[1], list(PLANS.values()), steps, write_report, smoke
)

if __name__ == "__main__":
    experiment.main()
