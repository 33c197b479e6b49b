"""Write the results page from the results' files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from harness import read_json, table, write_page

from spacy_normnet.lexnorm.model.metrics import ErrorCounts

from .plans import SETS, WITHOUT_DEV, Plan

_HERE = Path(__file__).parent
_ROUTES = {
    "raw": "Raw text",
    "norm": "`Token.norm_` set",
    "standard": "`pipe_standard`",
}


def write_report(plans: Sequence[Plan], page: Path) -> None:
    (plan,) = plans
    with_lm, edited = plan.result("en-masked-lm"), plan.result("edited")
    slowest = max(plan.result(name)["training_seconds"] for name in plan.sets)
    write_page(
        _HERE / "page.md",
        page,
        sets=_sets(plan),
        slowest=slowest,
        masked_lm=f"{100 * ErrorCounts(**with_lm['lexnorm']).err:.2f}",
        masked_lm_seconds=with_lm["training_seconds"],
        tweebank=_tweebank(plan),
        words=f"{edited['trained']['words']:,}",
        **{name: f"{x['changed'] / x['words']:.2%}" for name, x in edited.items()},
    )


def _sets(plan: Plan) -> str:
    published = read_json(_HERE / "published.json")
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
    return table(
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
    return table(["The parser reads", "Tagging (UPOS)", "Unlabelled attachment"], rows)
