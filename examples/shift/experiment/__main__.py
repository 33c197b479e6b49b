from functools import partial

from harness import main

from .peers import run_peers
from .plans import DEV, TEST, VARIABILITY
from .report import write_report
from .train import train
from .variability import study

steps = {
    "train": train,
    "peers": partial(run_peers, ["tfidf", "minilm", "e5"]),
    "textcat": partial(run_peers, ["textcat"]),
    "setfit": partial(run_peers, ["setfit"]),
    "study": study,
}
main([TEST, DEV, VARIABILITY], steps, write_report, "shift.md")
