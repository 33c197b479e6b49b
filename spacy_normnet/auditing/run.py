"""Audit labelled data, and models on it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from ..data.labelled import to_input
from ..data.labelled_files import Columns
from ..normnet.settings import Settings
from ..stats.shortcuts import FALSE_DISCOVERY_RATE, MIN_SUPPORT
from ..evaluating.classifiers import Classifier, Predictor
from .cases import Case
from .harm.counts import InformationLoss
from .labelled_data import Data, Dataset, Reading, describe_dataset, parse, read_dataset
from .limits import apply_limits
from .shortcuts.predictability import measure_predictability
from .models.probes import draw_challenges, probe
from .report import Report
from .shortcuts.scopes import Scopes
from .harm.sample import Normalizer, Stakes
from .shortcuts.search import Association, Associations
from .texts import Text, to_words
from .train_command import write_train_command
from .verdict import find_suspects, give_verdict

# The rows on which a classifier is tried before the slow work begins.
_TRIAL = 32
# The shortcuts whose removal by normnet is measured first.
_WIDEST = 3


class Request(NamedTuple):
    """What to audit, and how. The fields are as for `audit` and the command's flags."""

    data: Dataset
    test: Dataset | None
    reading: Reading
    pipeline: Language | Settings
    classifiers: Mapping[str, Classifier]
    label_map: Mapping[Any, Any] | None
    phrases: Sequence[str]
    score_all: bool
    limits: Mapping[str, float]


def audit(
    data: Data,
    *,
    nlp: Language | None = None,
    classifiers: Mapping[str, Classifier] | None = None,
    test: Data | None = None,
    phrases: Sequence[str] = (),
    column: str | None = None,
    label_column: str | None = None,
    pair_column: str | None = None,
    aspect_column: str | None = None,
    group_column: str | None = None,
    label_map: Mapping[Any, Any] | None = None,
    missing: Sequence[str] = (),
    encoding: str | None = None,
    score_all: bool = False,
) -> Report:
    """Find the nouns and names that predict a label, and whether models lean on them.

    data (Data): A labelled file that `spacy-normnet convert` reads, rows as dicts, a
        pandas DataFrame or a `datasets.Dataset`.
    nlp (Language | None): A pipeline with normnet. None is the default one.
    classifiers (Mapping | None): One or two models to probe, by name. Each is a spaCy
        or transformers pipeline, a fitted scikit-learn estimator, a function from a
        list of inputs to their labels, or what `--classifier` takes.
    test (Data | None): Data from elsewhere, to judge the shortcuts and probe the models on.
    phrases (Sequence[str]): Phrases to describe even if they are no shortcuts.
    column, label_column, pair_column, aspect_column, encoding (str | None): As for `convert`.
    group_column (str | None): The column with each row's event, source or the like.
    label_map (Mapping | None): The data's label for each of a model's, where they differ.
    missing (Sequence[str]): Labels that stand for a missing value.
    score_all (bool): Run the masked LM on every text, and not on a sample.
    RETURNS (Report): The findings, with `to_text`, `to_json` and `to_html`.
    """
    if not isinstance(classifiers, Mapping | None):
        raise TypeError("Give classifiers by name: classifiers={'mine': model}.")
    columns = Columns(
        column, label_column, pair_column, aspect_column, missing=_to_tuple(missing)
    )
    reading = Reading(columns, encoding, group_column)
    dataset = read_dataset(data, reading)
    return run_audit(
        Request(
            dataset,
            None if test is None else read_dataset(test, reading, like=dataset),
            reading,
            Settings() if nlp is None else nlp,
            classifiers or {},
            label_map,
            _to_tuple(phrases),
            score_all,
            limits={},
        )
    )


def run_audit(request: Request) -> Report:
    if not all(phrase.strip() for phrase in request.phrases):
        raise ValueError("A phrase to look up is empty.")
    data, test, pipeline = request.data, request.test, request.pipeline
    settings = pipeline if isinstance(pipeline, Settings) else Settings()
    predictors = _try_classifiers(request, settings.device)
    nlp = pipeline.load()[0] if isinstance(pipeline, Settings) else pipeline
    normalizer = Normalizer(nlp)
    stakes: dict[Text, Stakes] = {}

    def note_stakes(text: Text, doc: Doc) -> None:
        stakes[text] = normalizer.find_stakes(doc)

    skipped = normalizer.after_parser
    cases = parse(nlp, data.examples, skipped, data.groups, note_stakes)
    tested = parse(nlp, test.examples, skipped, test.groups) if test else []
    known = {case.text.item for case in cases}
    # A text that is in both files is no new evidence.
    unseen = [case for case in tested if case.text.item not in known]

    associations = Associations(cases, nlp.lang)
    shortcuts = associations.shortcuts()
    lookups = [associations.look_up(to_words(nlp.make_doc(x))) for x in request.phrases]
    asked = [x for x in lookups if x]
    scopes = Scopes(_assign_groups(data, cases, test, unseen))
    judged = scopes.judge([*shortcuts, *associations.within_groups()])
    judged = {
        x: y for x, y in judged.items() if x.group is None or y["scope"] == "reverses"
    }
    finding, suspects = find_suspects(judged, len(stakes))

    widest = sorted(judged, key=lambda x: -len(x.cases) * x.effect_low)
    first = [*asked, *widest[:_WIDEST]]
    rest = [x for x in widest if x not in first]
    loss = InformationLoss(cases, stakes, normalizer, first, rest, request.score_all)
    described: dict[Association, dict[str, Any]] = {
        x: x.describe() | scope | loss.removed(x)
        for x, scope in (scopes.judge(asked) | judged).items()
    }
    challenges = (
        draw_challenges(cases, suspects, [*judged], nlp.lang) if predictors else []
    )
    findings = {
        "data": describe_dataset(data.name, cases),
        "test": test and describe_dataset(test.name, tested),
        "method": {
            "phrases_tested": len(associations.tested),
            "min_support": MIN_SUPPORT,
            "false_discovery_rate": FALSE_DISCOVERY_RATE,
            "groups": len(scopes.sizes),
            "texts_scored": loss.texts_scored,
        },
        "shortcuts": [described[x] for x in shortcuts],
        "reversals": [described[x] for x in judged if x.group is not None],
        "lookups": [
            described[found] if found else {"phrase": phrase, "support": 0}
            for phrase, found in zip(request.phrases, lookups, strict=True)
        ],
        "predictability": measure_predictability(
            cases, None if test is None else unseen
        ),
        "harm": loss.describe(),
        **probe(tested or cases, shortcuts, challenges, predictors, nlp.lang),
    }
    shared, exact = (
        write_train_command(data, test, request.reading, settings.pipeline, to_share=x)
        for x in (True, False)
    )
    verdict = give_verdict(
        findings, finding, {x: described[x] for x in suspects}, shared
    )
    findings = {"verdict": verdict, **findings}
    return Report(findings | {"limits": apply_limits(request.limits, findings)}, exact)


def _try_classifiers(request: Request, device: str | None) -> dict[str, Predictor]:
    """Load the classifiers, and find an unfit one before the data is parsed."""
    if len(request.classifiers) > 2:
        raise ValueError(f"Give one classifier or two, not {len(request.classifiers)}.")
    examples = (request.test or request.data).examples
    labels = {x.label for x in (*request.data.examples, *examples)}
    # Files are often sorted by label, so the rows are taken from all over.
    trial = [to_input(x) for x in examples[:: len(examples) // _TRIAL + 1]]
    predictors = {}
    for name, classifier in request.classifiers.items():
        predictors[name] = Predictor(
            name, classifier, labels, request.label_map, device
        )
        predictors[name](trial)
    return predictors


def _assign_groups(
    data: Dataset, cases: list[Case], test: Dataset | None, unseen: list[Case]
) -> list[Case]:
    """Join both files' rows. Where the column does not tell them apart, a file is a group."""
    if test is None:
        return cases
    if len({case.group for case in (*cases, *unseen)}) < 2:
        cases = [x._replace(group=data.name) for x in cases]
    elif test.groups is not None:
        return cases + unseen
    return cases + [x._replace(group=test.name) for x in unseen]


def _to_tuple(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
