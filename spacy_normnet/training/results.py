"""The results of `train`: the scores in the pipeline's meta, and the printed report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ..base.metrics import (
    Array,
    Interval,
    LabelScores,
    decide,
    macro_auc,
    macro_f1,
    points,
    printable,
    score,
    score_labels,
    write_label_table,
    write_table,
)
from ..io.examples import LabelledRow
from ..textcat.linear import LinearClassifier
from .data import TrainingData
from .learners import Learner
from .trials import Choice, StrategyScores, match_control
from .validation import Validation, ValidationScorer, ValidationScores

FORMAT_VERSION = 3
META_KEY = "normnet_training"
# The row of a model that hid nothing, with its decision boundary fitted on the dev data.
MOVED_BOUNDARY = "none, boundary moved"

_PHRASES = {
    "names": "names",
    "values": "names and values",
    "nouns": "names and nouns",
    "unpredictable": "unpredictable phrases",
    "shortcuts": "the phrases that predict a label",
    "random": "random words",
}
_MOST_LABELS = 20
_PARTS = {
    "same": "held-out rows of the training data",
    "dev": "the dev rows",
    "test": "the test rows",
}


@dataclass(frozen=True)
class Results:
    """What `train` did and measured. The fields are the documented keys of the meta."""

    learner: str
    encoder: str | None
    steps: int | None
    seed: int
    rows: int
    new_rows: int
    labelled_new_rows: int
    adapted_rows: int
    requested: str
    hide: str
    share: float
    evidence: Mapping[str, str] | None
    ways: Mapping[str, StrategyScores]
    gain_over_random: Interval | None
    in_domain_gain: Interval | None
    scores: Mapping[str, Mapping[str, ValidationScores]]
    labels: Mapping[str, Sequence[LabelScores]]


def measure(
    name: str,
    requested: str,
    learner: Learner,
    model: LinearClassifier,
    choice: Choice,
    validation: Validation,
    files: Mapping[str, Sequence[LabelledRow]],
    baselines: Mapping[str, Array],
) -> Results:
    """Collect the trials' scores, and score the final model on the dev and test files.

    name (str): The learner's.
    requested (str): The value of `hide`.
    files (Mapping[str, Sequence[LabelledRow]]): The rows of "dev" and "test", if given.
    baselines (Mapping[str, Array]): The result of `predict_baselines`, or nothing.
    """
    data = choice.trial.data
    labels = {"same": _score_labels(data, validation.in_domain, choice.trial.in_domain)}
    if not validation.is_held_out:
        labels["same"] = [LabelScores(x, 0.0, 0.0, 0.0, 0, 0) for x in data.labels]
    scores = {}
    for role, rows in files.items():
        final = learner.predict(model, [x.item for x in rows])
        labels[role] = _score_labels(data, rows, final)
        probabilities = dict(baselines) if role == "test" else {}
        none = probabilities.get("none")
        if probabilities and learner.steps:
            probabilities[f"{data.strategy}, frozen"] = probabilities.pop(data.strategy)
        probabilities.setdefault(data.strategy, final)
        if role == "test" or learner.steps or not choice.scores:
            scorer = ValidationScorer(rows, data.encode(rows))
            scores[role] = {
                strategy: scorer.score(x, None if x is none else none)
                for strategy, x in probabilities.items()
            }
    return Results(
        learner=name,
        encoder=learner.encoder,
        steps=learner.steps,
        seed=data.seed,
        rows=len(data.source),
        new_rows=len(data.target),
        labelled_new_rows=len(data.labelled) - len(data.source),
        adapted_rows=len(data.unlabelled) if learner.adapts(data) else 0,
        requested=requested,
        hide=data.strategy,
        share=data.masked_fraction(),
        evidence=choice.evidence,
        ways=choice.scores,
        gain_over_random=choice.gain_over_random,
        in_domain_gain=choice.in_domain_gain,
        scores=scores,
        labels=labels,
    )


def _score_labels(
    data: TrainingData, rows: Sequence[LabelledRow], probabilities: Array
) -> list[LabelScores]:
    predicted = decide(probabilities, data.multi_label)
    return score_labels(data.encode(rows), predicted, data.labels)


def predict_baselines(
    learner: Learner,
    choice: Choice,
    validation: Validation,
    rows: Sequence[LabelledRow],
) -> dict[str, Array]:
    """Return the probabilities of the models that the final one is compared with.

    They are one without masking, the control that masks random words, and, given a dev
    file, the first again with its decision boundary fitted on that file. None of them is
    fine-tuned, so the chosen strategy is among them too.
    """
    data, items = choice.trial.data, [row.item for row in rows]
    control = match_control(data.with_strategy("names"))
    plain = learner.fit(data.with_strategy("none"))
    probabilities = {
        "none": learner.predict(plain, items),
        "random": learner.predict(learner.fit(control), items),
    }
    if validation.kind == "dev" and not data.multi_label:
        dev = validation.folds[0].shifted
        factors = ValidationScorer(dev, data.encode(dev)).fit_boundary(
            learner.predict(plain, [row.item for row in dev])
        )
        moved = probabilities["none"] * factors
        probabilities[MOVED_BOUNDARY] = moved / moved.sum(1, keepdims=True)
    if data.strategy not in probabilities:
        probabilities[data.strategy] = learner.predict(learner.fit(data), items)
    return probabilities


def to_performance(
    data: TrainingData, rows: Sequence[LabelledRow], probabilities: Array
) -> Any:
    """Return the scores on held-out rows under the names that spaCy's textcat uses."""
    gold, predicted = data.encode(rows), decide(probabilities, data.multi_label)
    each = _score_labels(data, rows, probabilities)
    f1 = score(macro_f1(gold, predicted), len(gold))
    return {
        "cats_score": f1,
        "cats_score_desc": "macro F",
        "cats_macro_f": f1,
        "cats_macro_auc": score(macro_auc(gold, probabilities), len(gold)),
        "cats_accuracy": float(
            (gold == predicted).reshape(len(gold), -1).all(1).mean()
        ),
        "cats_f_per_type": {
            x.label: {"p": x.precision, "r": x.recall, "f": x.f1}
            for x in each
            if x.support
        },
    }


def to_json(value: Any) -> Any:
    """Turn typed results into plain data. A score that is None is left out."""
    if isinstance(value, Results):
        return {"version": FORMAT_VERSION, **to_json(vars(value))}
    if hasattr(value, "_asdict"):
        return {k: to_json(x) for k, x in value._asdict().items() if x is not None}
    if isinstance(value, Mapping):
        return {key: to_json(x) for key, x in value.items()}
    return list(map(to_json, value)) if isinstance(value, list | tuple) else value


def write_tables(results: Results) -> str:
    """Lay out each label's scores, and each model's with the saved one starred."""
    tables = [
        f"On {_PARTS[part]}, macro F1 is "
        f"{points(fmean(x.f1 for x in scores if x.support))}:\n"
        f"{write_label_table(_scored_labels(part, scores))}"
        for part, scores in results.labels.items()
        if _scored_labels(part, scores)
    ]
    if results.ways:
        header = [
            "hide",
            "words hidden",
            "new F1",
            "gain",
            "new AUC",
            "in-domain F1",
            "gain",
        ]
        rows = [
            [
                _star(strategy, results),
                f"{x.share:.0%}",
                *_cells(x.new)[:3],
                *_cells(x.same)[:2],
            ]
            for strategy, x in results.ways.items()
        ]
        tables.append(write_table(header, rows))
    for part, scores in results.scores.items():
        header = ["hide", f"{part} F1", "gain", f"{part} AUC", "gain"]
        rows = [
            [_star(strategy, results), *_cells(x)] for strategy, x in scores.items()
        ]
        tables.append(write_table(header, rows))
    return "\n\n".join(tables)


def write_summary(results: Results) -> str:
    """Return sentences on what was masked and why, the target rows, and unpredicted labels."""
    return " ".join([_explain_masking(results), *_remarks(results)])


def _explain_masking(results: Results) -> str:
    """Say which masking strategy was used, and what it was chosen by."""
    strategy, tried = results.hide, results.ways
    if strategy != "none" and not results.share:
        return f"Hid nothing: --hide {strategy} found nothing to hide."
    done = (
        "Hid nothing" if strategy == "none" else f"Hid {_PHRASES[strategy]} in training"
    )
    if results.requested != "auto":
        return f"{done}, as asked."
    if not (tried or _scored_labels("same", results.labels["same"])):
        return f"{done}."
    if results.in_domain_gain is not None:
        change = f"macro F1 on held-out rows by {_gain(results.in_domain_gain)}"
        if strategy == "none":
            return f"{done}, since names carry the label. Hiding them changed {change}."
        return (
            f"{done}, which changed {change}. To measure whether it helps on new data, "
            "give --dev or --group-column."
        )
    if not tried:
        return f"{done}, for lack of a pipeline that finds names."
    if strategy == "none":
        return (
            f"{done}, since hiding does not clearly help here: hiding names "
            f"{_describe_changes(tried['names'], results)}."
        )
    parts = [f"{done}, which {_describe_changes(tried[strategy], results)}"]
    if not _is_sure(tried[strategy].new.auc_gain):
        parts.append(
            "AUC did not clearly rise, so the gain may only move the decision boundary"
        )
    lead, fraction = results.gain_over_random, tried["random"].share
    verb = "beat" if _is_sure(lead) else "did not clearly beat"
    parts.append(
        f"It {verb} hiding {fraction:.0%} of the words at random, by {_gain(lead)}"
    )
    return ". ".join(parts) + "."


def _describe_changes(scores: StrategyScores, results: Results) -> str:
    new, where = scores.new, (results.evidence or {})["description"]
    sentences = [f"changed macro F1 by {_gain(new.f1_gain)} on {where}"]
    if new.f1_spread is not None:
        low, high = (points(x, signed=True) for x in new.f1_spread)
        sentences.append(
            f"The groups ran from {low} to {high}, and the interval is for an unseen group"
        )
    sentences.append(
        f"AUC changed by {_gain(new.auc_gain)}, and macro F1 in domain by "
        f"{_gain(scores.same.f1_gain)}"
    )
    return ". ".join(sentences)


def _remarks(results: Results) -> Iterator[str]:
    """Yield sentences on fine-tuning, the target rows, and labels that need attention."""
    if results.steps:
        yield f"Then fine-tuned the encoder for {results.steps:,} steps."
    if labelled := results.labelled_new_rows:
        yield f"Trained on {labelled:,} labelled new rows too."
    if results.adapted_rows:
        yield f"Adapted to {results.adapted_rows:,} unlabelled new rows."
    elif rest := results.new_rows - labelled:
        unless = " with nothing hidden" * (results.learner == "linear")
        yield (
            f"Left out {rest:,} unlabelled new rows: --learner {results.learner} cannot "
            f"learn from them{unless}."
        )
    if unscored := [x.label for x in results.labels["same"] if not x.support]:
        yield f"Trained on, but too rare to hold out and score: {_list(unscored)}."
    for part, scores in results.labels.items():
        if never := [x.label for x in _scored_labels(part, scores) if not x.predicted]:
            yield f"Never predicted on {_PARTS[part]}: {_list(never)}."


def _scored_labels(part: str, scores: Sequence[LabelScores]) -> list[LabelScores]:
    """Leave out the labels that are too rare to be among the held-out training rows."""
    return [x for x in scores if x.support or part != "same"]


def _list(labels: Sequence[str]) -> str:
    shown = ", ".join(repr(printable(x)) for x in labels[:_MOST_LABELS])
    more = len(labels) - _MOST_LABELS
    return shown + f" and {more:,} more labels" * (more > 0)


def _cells(scores: ValidationScores) -> list[str]:
    f1, auc = points(scores.f1), points(scores.auc)
    return [f1, _gain(scores.f1_gain), auc, _gain(scores.auc_gain)]


def _gain(gain: Interval | None) -> str:
    return "" if gain is None else points(gain, signed=True)


def _is_sure(gain: Interval | None) -> bool:
    return gain is not None and gain.low > 0


def _star(strategy: str, results: Results) -> str:
    return f"{strategy} *" if strategy == results.hide else strategy
