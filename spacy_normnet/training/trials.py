"""Decide whether to mask names, by trying it on held-out rows.

Masking pays when the names of the training data will not come again, and costs when they
carry the label. A dev file or left-out groups show which is the case. Without them, names
are masked unless the labels are names, or the model needs them even in domain.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..base.metrics import Array, Interval
from ..textcat.linear import to_probabilities
from .data import TrainingData
from .learners import Learner
from .validation import (
    Fold,
    Validation,
    ValidationScorer,
    ValidationScores,
    mask_groups,
)

logger = logging.getLogger(__name__)

# With shifted rows to score, masking must gain this much macro F1 on them.
_LEAST_GAIN = 0.005
# Without them, masking may cost this much macro F1 in domain. It may cost less where the
# target text has the source's names, since there is then no shift of names to prepare for.
_MOST_COST, _MOST_COST_IF_FAMILIAR = 0.05, 0.01


class Trial(NamedTuple):
    """One masking strategy's [rows, labels] probabilities for the validation rows.

    similarities (Array): Of each in-domain row to its model's profile. It is empty if
        a model has none.
    """

    data: TrainingData
    in_domain: Array
    shifted: Array
    similarities: Array


class StrategyScores(NamedTuple):
    """How a masking strategy scored. The fields are the keys of the saved meta.

    share (float): The fraction of the words that it masks.
    new, same (ValidationScores): Its scores on the shifted and on the in-domain rows.
    """

    share: float
    new: ValidationScores
    same: ValidationScores


class Choice(NamedTuple):
    """The chosen strategy's trial, and the measurements that it was chosen by.

    scores (Mapping[str, StrategyScores]): Of each strategy, if there were shifted rows.
    gain_over_random (Interval | None): The lead in macro F1 over the control on those rows.
    evidence (Mapping[str, str] | None): The `kind` of those rows, and their `description`.
    in_domain_gain (Interval | None): Without shifted rows, what masking names changed.
    """

    trial: Trial
    scores: Mapping[str, StrategyScores] = {}
    gain_over_random: Interval | None = None
    evidence: Mapping[str, str] | None = None
    in_domain_gain: Interval | None = None


def choose_strategy(
    hide: str, learner: Learner, data: TrainingData, validation: Validation
) -> Choice:
    """Run the strategy that `hide` names on the validation folds. "auto" chooses one."""
    if hide != "auto":
        return Choice(run_trial(learner, data.with_strategy(hide), validation.folds))
    if validation.kind is None:
        return _choose_in_domain(learner, data.with_strategy("names"), validation)
    names = data.with_strategy("names")
    trials = {
        x.strategy: run_trial(learner, x, validation.folds)
        for x in (data.with_strategy("none"), names, match_control(names))
    }
    folds = [fold.shifted for fold in validation.folds]
    groups = mask_groups(folds) if validation.kind == "groups" else ()
    shifted = ValidationScorer(
        validation.shifted, data.encode(validation.shifted), groups
    )
    in_domain = ValidationScorer(
        validation.in_domain, data.encode(validation.in_domain)
    )
    none = trials["none"]
    scores = {
        strategy: StrategyScores(
            trial.data.masked_fraction(),
            shifted.score(trial.shifted, None if trial is none else none.shifted),
            in_domain.score(trial.in_domain, None if trial is none else none.in_domain),
        )
        for strategy, trial in trials.items()
    }
    chosen = trials["names"] if masking_helps(scores["names"]) else none
    lead = shifted.score(chosen.shifted, trials["random"].shifted).f1_gain
    evidence = {"kind": validation.kind, "description": validation.description}
    return Choice(chosen, scores, lead, evidence)


def masking_helps(scores: StrategyScores) -> bool:
    """Check for a gain of half a point on shifted rows that also repays the cost in domain."""
    assert scores.new.f1_gain
    assert scores.same.f1_gain
    return scores.new.f1_gain.value >= max(_LEAST_GAIN, -scores.same.f1_gain.value)


def match_control(data: TrainingData) -> TrainingData:
    """Return the control for a strategy: as many words are masked, but at random."""
    fraction = data.masked_fraction() or data.random_fraction
    return replace(data, strategy="random", random_fraction=fraction)


def run_trial(learner: Learner, data: TrainingData, folds: Sequence[Fold]) -> Trial:
    """Fit a model on each fold under the data's strategy, and predict the held-out rows."""
    logger.info("Trying --hide %s on held-out rows ...", data.strategy)
    data.masked_fraction()  # Parsing all rows at once gives one progress bar.
    in_domain, shifted, similarities = [], [], []
    for fold in folds:
        part = replace(data, source=fold.data.source, target=fold.data.target)
        items = [row.item for row in (*fold.in_domain, *fold.shifted)]
        reading = learner.read(model := learner.fit(part), items)
        probabilities = to_probabilities(reading.logits, data.multi_label)
        in_domain.append(probabilities[: len(fold.in_domain)])
        shifted.append(probabilities[len(fold.in_domain) :])
        if model.profile:
            features = reading.features[: len(fold.in_domain)]
            similarities.append(model.profile.compare(features))
    known = np.hstack(similarities) if len(similarities) == len(folds) else np.zeros(0)
    return Trial(data, np.vstack(in_domain), np.vstack(shifted), known)


def _choose_in_domain(
    learner: Learner, names: TrainingData, validation: Validation
) -> Choice:
    """Mask names, unless they are the labels, or held-out rows show that they carry them."""
    # Adapting to the target changes in-domain scores too, so these trials leave it out.
    folds = [x._replace(data=replace(x.data, target=())) for x in validation.folds]
    masked, plain = (
        run_trial(learner, x, folds) for x in (names, names.with_strategy("none"))
    )
    rows = validation.in_domain
    scorer = ValidationScorer(rows, names.encode(rows))
    gain = scorer.score(masked.in_domain, plain.in_domain).f1_gain
    assert gain
    allowed = _MOST_COST_IF_FAMILIAR if names.has_familiar_target() else _MOST_COST
    are_needed = gain.high < 0 and gain.value < -allowed
    trial = plain if are_needed or names.labels_are_names() else masked
    if names.target:
        trial = run_trial(learner, trial.data, validation.folds)
    return Choice(trial, in_domain_gain=gain)
