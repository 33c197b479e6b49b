"""Write the results page from the results' files."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from harness import read_json, table, write_page

from spacy_normnet.lexnorm.evaluation import ErrorCounts

from .plans import SETS, WITHOUT_DEV, Plan

_HERE = Path(__file__).parent
_ROUTES = {
    "raw": "Raw text",
    "norm": "`Token.norm_` set",
    "standard": "`pipe_standard`",
}
_SYSTEMS = {
    ("word", "alone"): ("By word, alone", "ÚFAL: 67.30"),
    ("word", "ranked"): ("By word, for doubtful words, ranked", "HEL-LJU: 53.58"),
    ("post", "alone"): ("By post, alone", "BLUE: not at hand"),
    ("post", "ranked"): ("By post, for doubtful words, ranked", ""),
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
        untrained_scores=_scores(plan.result("untrained")),
        seq2seq=_seq2seq(plan),
        steps=plan.steps,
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
        found = plan.result(name)["candidate_recall"]
        shares = [mfr.err, ours.err, ours.precision, ours.recall, found, untrained.err]
        figures[name + "*" * (name in WITHOUT_DEV)] = [
            *(100 * (share or 0) for share in shares),
            *(published[x][SETS.index(name)] for x in ("MFR", "MoNoise", "ÚFAL")),
        ]
    figures["Mean"] = list(map(mean, zip(*figures.values(), strict=True)))
    return table(
        [
            "Set",
            "MFR",
            "**lexnorm**",
            "Precision",
            "Recall",
            "Proposed",
            "Cross-lingual",
        ]
        + [f"*{name}, test*" for name in ("MFR", "MoNoise", "ÚFAL")],
        [
            [name.replace("*", "\\*"), *(f"{x:.2f}" for x in row)]
            for name, row in figures.items()
        ],
    )


def _shares(counts: dict[str, int]) -> list[str]:
    result = ErrorCounts(**counts)
    return [
        f"{100 * (x or 0):.2f}" for x in (result.err, result.precision, result.recall)
    ]


def _scores(counts: dict[str, int]) -> str:
    return "an ERR of **{}**, at a precision of {} and a recall of {}".format(
        *_shares(counts)
    )


def _seq2seq(plan: Plan) -> str:
    rows = [
        ["No generator", *_shares(plan.result("en")["lexnorm"]), "", "MoNoise: 49.02"]
    ]
    for (unit, use), (name, published) in _SYSTEMS.items():
        result = plan.result(f"en-seq2seq-{unit}")
        speed = result[use]["words"] / max(result[f"{use}_seconds"], 0.1)
        rows.append([name, *_shares(result[use]), f"{speed:,.0f}", published])
    head = ["System", "ERR", "Precision", "Recall", "Words a second"]
    return table([*head, "*Published, mean of 12 test sets*"], rows)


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
