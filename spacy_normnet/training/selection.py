"""`--hide auto`: which trials each learner can afford, and the models that it ends with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from .comparison import choose
from .data import Example
from .evidence import Evidence, count_labels, gather_evidence, sample_texts
from .learners import BATCH_ROWS, Model, TransformerLearner
from .trials import PHRASE_WAYS, Trainer, Trials

# The trials use a sample of a larger file, since parsing is most of their time.
_TRIAL_WORDS, _DEV_ROWS = 120_000, 5000
LINEAR_PARTS, _TRANSFORMER_PARTS = 5, 10


class Selection(NamedTuple):
    """The chosen way, and what was found and made on the way to it.

    models (dict[str, Model]): Those of the trials that are fit to be saved, by way.
    judged (Sequence[Example]): Rows that stood for new data.
    """

    way: str
    findings: dict[str, Any]
    models: dict[str, Model]
    judged: Sequence[Example] = ()


def select(
    trainer: Trainer,
    linear: Trainer,
    examples: Sequence[Example],
    dev: Sequence[Example] | None,
) -> Selection:
    """Try the ways of hiding, and choose one.

    linear (Trainer): `trainer` itself, or the one that screens the ways for a transformer.
    """
    labels = sorted({example.label for example in examples})
    words = sum(len(example.item.joined.split()) for example in examples)
    sample = sample_texts(
        examples, len(examples) * _TRIAL_WORDS // max(1, words), trainer.seed
    )
    judged = dev and sample_texts(dev, _DEV_ROWS, trainer.seed)
    evidence = gather_evidence(
        sample, judged, trainer.finder, parts=LINEAR_PARTS, seed=trainer.seed
    )
    if not evidence.folds:
        return Selection("none", {}, {})
    # Parsing all at once gives one progress bar.
    trainer.finder.find("names", [example.item for example in sample])
    trials = Trials(linear, evidence, labels)
    trials.run("none", *PHRASE_WAYS)
    way = trials.leader()
    if isinstance(trainer.learner, TransformerLearner):
        # A linear model says little of close calls, and names help encoders most often.
        way = way if trials.lead(way, "names").low > 0 else "names"
        trials = _plan_transformer(
            trainer, trainer.learner, examples, dev, evidence, labels
        )
        trials.run("none", way)
    trials.run_control(way)
    trainer.random_share = trials.trainer.random_share

    new, same = trials.score("new"), trials.score("same")
    chosen = choose(new, same, evidence.kind)
    findings = {
        "evidence": {"kind": evidence.kind, "description": trials.evidence.description},
        "ways": {
            x: {
                "share": trials.shares[x],
                "new": new[x].to_json(),
                "same": same[x].to_json(),
            }
            for x in new
        },
        "gain_over_random": trials.lead(chosen, "random")._asdict(),
    }
    is_final = trainer is not linear and evidence.kind == "dev"
    return Selection(
        chosen,
        findings,
        trials.models if is_final else {},
        trials.evidence.folds[0].new,
    )


def _plan_transformer(
    trainer: Trainer,
    learner: TransformerLearner,
    examples: Sequence[Example],
    dev: Sequence[Example] | None,
    screening: Evidence,
    labels: Sequence[str],
) -> Trials:
    """Keep three trials, and a last training if one is needed, within four plain ones.

    With dev data the trials are full trainings, and the winner is kept. Otherwise they
    lack rows that the last model should have, so they are shorter.
    """
    seed, rows_seen = trainer.seed, learner.steps * BATCH_ROWS
    if dev is None:
        trainer = replace(
            trainer, learner=learner.with_steps(max(1, learner.steps * 2 // 3))
        )
        # Of the groups' folds, take the one that is best supplied on both sides.
        fold = max(
            screening.folds,
            key=lambda x: (count_labels(x.new) > 1, min(len(x.train), 3 * len(x.new))),
        )
        evidence = screening
    else:
        dev = sample_texts(dev, rows_seen // 3, seed)
        evidence = gather_evidence(
            examples, dev, trainer.finder, parts=_TRANSFORMER_PARTS, seed=seed
        )
        fold = (evidence.folds or screening.folds)[0]
    fold = fold._replace(
        same=sample_texts(fold.same, rows_seen // 6, seed),
        new=sample_texts(fold.new, rows_seen // 3, seed) if dev is None else fold.new,
    )
    return Trials(trainer, evidence._replace(folds=[fold]), labels)
