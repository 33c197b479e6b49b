"""Write the results page from the results' files."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from spacy_normnet.lexnorm.model.metrics import ErrorCounts

from .plan import SETS, WITHOUT_DEV, Plan

_HERE = Path(__file__).parent
_ROUTES = {
    "raw": "Raw text",
    "norm": "`Token.norm_` set",
    "standard": "`pipe_standard`",
}


def write_report(plan: Plan, page: Path) -> None:
    template = (_HERE / "page.md").read_text(encoding="utf-8")
    with_lm, edited = plan.result("en-masked-lm"), plan.result("edited")
    slowest = max(plan.result(name)["training_seconds"] for name in plan.sets)
    page.write_text(
        template.format(
            sets=_sets(plan),
            slowest=slowest,
            masked_lm=f"{100 * ErrorCounts(**with_lm['lexnorm']).err:.2f}",
            masked_lm_seconds=with_lm["training_seconds"],
            tweebank=_tweebank(plan),
            words=f"{edited['trained']['words']:,}",
            **{name: f"{x['changed'] / x['words']:.2%}" for name, x in edited.items()},
        ),
        encoding="utf-8",
    )


def _sets(plan: Plan) -> str:
    published = json.loads((_HERE / "published.json").read_bytes())
    figures = {}
    for name in plan.sets:
        ours, mfr = (
            ErrorCounts(**plan.result(name)[key]) for key in ("lexnorm", "mfr")
        )
        untrained = ErrorCounts(**plan.result(f"{name}-cross-lingual")["lexnorm"])
        shares = [mfr.err, ours.err, ours.precision, ours.recall, untrained.err]
        figures[name + "*" * (name in WITHOUT_DEV)] = [
            *(100 * (share or 0) for share in shares),
            *(published[x][SETS.index(name)] for x in ("MFR", "MoNoise", "ÚFAL")),
        ]
    figures["Mean"] = list(map(mean, zip(*figures.values(), strict=True)))
    return _table(
        ["Set", "MFR", "**lexnorm**", "Precision", "Recall", "Cross-lingual"]
        + [f"*{name}, test*" for name in ("MFR", "MoNoise", "ÚFAL")],
        [
            [name.replace("*", "\\*"), *(f"{x:.2f}" for x in row)]
            for name, row in figures.items()
        ],
    )


def _tweebank(plan: Plan) -> str:
    rows = []
    for name, result in plan.result("tweebank").items():
        rows.append([_ROUTES[name]])
        for measure in ("pos", "uas"):
            low, high = (
                100 * result[f"{measure}_gain"][end] for end in ("low", "high")
            )
            gain = "" if name == "raw" else f" ({low:+.1f} to {high:+.1f})"
            rows[-1].append(f"{100 * result[measure]:.2f}{gain}")
    return _table(["The parser reads", "Tagging (UPOS)", "Unlabelled attachment"], rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
