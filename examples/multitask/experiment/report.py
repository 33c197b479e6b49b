"""Write the results page."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from harness import NOT_RUN, read_json, table, write_page

from spacy_normnet.lexnorm.evaluation import ErrorCounts

from .plans import ALIGNMENTS, Plan, Run
from .sources import ORIGINAL, SEMEVAL, VARIETIES

_HERE = Path(__file__).parent
_RANKER = _HERE.parents[1] / "lexnorm/results/en.json"
_MEASURES = ("slots", "intent")
# mBERT's means over the original twelve (van der Goot et al., 2021).
_PUBLISHED = {
    "xsid": (61.0, 72.9),
    "mlm": (62.3, 67.0),
    "ud": (54.8, 55.0),
    "nmt": (56.3, 69.6),
    "transfer": (44.1, 88.2),
}
# The German comparison's runs, with their titles and the keys of their published figures.
_GERMAN = {
    "german-base": ("base", "xsid"),
    "german-transfer-attention": ("nmt-transfer, by attention", "transfer"),
    "german-transfer-embeddings": ("nmt-transfer, by embeddings", None),
    "german-aux-nmt": ("aux-nmt", "nmt"),
}


def write_report(plans: Sequence[Plan], page: Path) -> None:
    parts = []
    for plan in plans:
        parts.append(f"## The `{plan.name}` workflow")
        if len(plan.pending()) == len(plan.runs):
            parts.append("No figures have been measured with this workflow.")
        else:
            tables = (
                _baselines,
                _auxiliary,
                _german,
                _alignments,
                _intermediate,
                _lexnorm,
            )
            parts += [x(plan) for x in tables]
    write_page(_HERE / "page.md", page, workflows="\n\n".join(parts))


def _score(plan: Plan, name: str, *keys: str) -> float | None:
    value = (plan.result(name) or {}).get("scores")
    for key in keys:
        value = value and value[key]
    return value


def _baselines(plan: Plan) -> str:
    runs = [run for run in plan.runs if run.corpora == ("xsid",) and not run.baseline]
    figures = {
        x: [_score(plan, run.name, x, measure) for run in runs for measure in _MEASURES]
        for x in VARIETIES
    }
    columns = zip(*(figures[variety] for variety in ORIGINAL), strict=True)
    figures["**The original twelve**"] = [
        None if None in x else mean(x) for x in columns
    ]
    rows = [[name, *map(_show, row)] for name, row in figures.items()]
    titles = [f"{_encoder(run)}: {x}" for run in runs for x in ("slot F1", "intents")]
    slots, intents = _PUBLISHED["xsid"]
    note = f"Published for mBERT on the original twelve: {slots} slot F1, {intents} intents."
    return table(["xSID", *titles], rows) + f"\n\n{note}"


def _auxiliary(plan: Plan) -> str:
    rows = []
    for run in plan.runs:
        if run.corpora[0] == "xsid" and run.corpora[1:] and not run.baseline:
            task, _, lang = run.corpora[1].partition("_")
            pair = (f"xsid-{_encoder(run)}", run.name)
            changes = [
                _change(*(_score(plan, name, lang, measure) for name in pair))
                for measure in _MEASURES
            ]
            rows.append([f"aux-{task}", lang, _encoder(run), *changes])
    for task in ("mlm", "ud"):
        changes = map(_change, _PUBLISHED["xsid"], _PUBLISHED[task])
        rows.append([f"*aux-{task}, published*", "twelve", "mBERT", *changes])
    return table(["Auxiliary task", "Language", "Encoder", "Slot F1", "Intents"], rows)


def _german(plan: Plan) -> str:
    rows = []
    for name, (title, key) in _GERMAN.items():
        cells = [title, str((plan.result(name) or {}).get("steps", NOT_RUN))]
        pairs = [
            [_score(plan, run, part, measure) for run in ("german-base", name)]
            for part in ("de", "de.test")
            for measure in _MEASURES
        ]
        if key:
            pairs += zip(_PUBLISHED["xsid"], _PUBLISHED[key], strict=True)
        cells += [_show(b) if key == "xsid" else _change(a, b) for a, b in pairs]
        rows.append(cells if key else [*cells, "none", "none"])
    parts = ("Dev", "Test", "*Published*")
    titles = [f"{part}: {x}" for part in parts for x in ("slot F1", "intents")]
    return table(["German xSID", "Steps", *titles], rows)


def _alignments(plan: Plan) -> str:
    rows = []
    for name in ALIGNMENTS:
        cells = [NOT_RUN] * 3
        if x := (plan.result(f"german-transfer-{name}") or {}).get("transfer"):
            cells = [
                f"{x['untranslated']:,} of {x['sentences']:,}",
                f"{x['lost']:,} of {x['slots']:,}",
                _show(x["f1"]),
            ]
        rows.append([f"By {name}", *cells])
    titles = ["Left untranslated", "Slots lost", "Slot F1 on xSID's own translations"]
    return table(["nmt-transfer's alignment", *titles], rows)


def _intermediate(plan: Plan) -> str:
    rows = []
    for name, task in SEMEVAL.items():
        single, joint, tuned = (
            _score(plan, run, name)
            for run in (f"{name}-single", "semeval-joint", f"{name}-tuned")
        )
        rows.append([task.title, _show(single), _show(joint), _change(single, tuned)])
    return table(["SemEval-2022", "Single task", "Joint", "Joint, then tuned"], rows)


def _lexnorm(plan: Plan) -> str:
    ranker = ErrorCounts(**read_json(_RANKER)["lexnorm"]).err
    rows = [
        ["An edit script for each token", _show(_score(plan, "lexnorm-en", "err"))],
        ["[lexnorm's ranker](lexnorm.md)", _show(100 * ranker)],
    ]
    return table(["Lexical normalization, English dev", "ERR"], rows)


def _encoder(run: Run) -> str:
    return Path(run.encoder).name


def _show(figure: float | None) -> str:
    return NOT_RUN if figure is None else f"{figure:.1f}"


def _change(before: float | None, after: float | None) -> str:
    is_known = before is not None and after is not None
    return f"{after:.1f} ({after - before:+.1f})" if is_known else _show(after)
