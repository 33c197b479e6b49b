from functools import partial
from pathlib import Path

from benchmarks.harness import Experiment

from .baselines import run_baselines, run_few_rows
from .labelling import run_labelling
from .plans import DEV, TEST, VARIABILITY
from .report import write_report
from .train import train, train_frozen, train_unmasked
from .trust import run_trust
from .variability import study

steps = {
    "train": train,
    "frozen": train_frozen,
    "unmasked": train_unmasked,
    "labelling": run_labelling,
    "trust": run_trust,
    "baselines": partial(run_baselines, ["tfidf", "e5"]),
    "textcat": partial(run_baselines, ["textcat"]),
    "setfit": partial(run_baselines, ["setfit"]),
    "few": run_few_rows,
    "study": study,
}
experiment = Experiment(
    "shift", Path(__file__).parent, [TEST, DEV, VARIABILITY], steps, write_report
)

if __name__ == "__main__":
    experiment.main()
