"""Say what an audit found, whether the models lean on it, and what to do next."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .bootstrap import Figure
from .shortcuts.scopes import SPURIOUS
from .shortcuts.search import Association

# Spurious shortcuts matter once this share of the texts have one.
_MIN_COVERAGE = 0.05
# A model leans on shortcuts if this share of its predictions go when they do.
_MIN_RELIANCE = 0.05
_NAMED = 5

Findings = Mapping[str, Any]


def find_suspects(
    scopes: Mapping[Association, Mapping[str, Any]], texts: int
) -> tuple[str, list[Association]]:
    """Sum the shortcuts up as "none", "spurious", "real" or "unjudged".

    RETURNS (tuple): That finding, and the shortcuts that it is about.
    """
    spurious, real = (
        [x for x, judged in scopes.items() if judged["scope"] in kinds]
        for kinds in (SPURIOUS, ("real",))
    )
    if not scopes:
        return "none", []
    if _coverage(spurious) >= _MIN_COVERAGE * texts:
        return "spurious", spurious
    if 2 * _coverage(real) >= _coverage(scopes):
        return "real", real
    return "unjudged", [x for x in scopes if x not in real]


def _coverage(shortcuts: Collection[Association]) -> int:
    return len({text for x in shortcuts for text in x.places})


def give_verdict(
    findings: Findings,
    finding: str,
    suspects: Mapping[Association, Findings],
    command: str,
) -> dict[str, Any]:
    """Put the findings into a few sentences.

    suspects (Mapping): The shortcuts that the finding is about, with their descriptions.
    """
    coverage = _coverage(suspects) / findings["data"]["texts"]
    leans = {x["name"]: _leans(x["reliance"]) for x in findings["models"]}
    sound = [name for name, x in leans.items() if x is False]
    headline, *details = _describe_data(
        findings, finding, [*suspects.values()], coverage
    )
    details += _describe_predictability(findings)
    for model in findings["models"]:
        details.append(_describe_model(model, findings))
    needs_training = finding in ("spurious", "unjudged") and not sound
    if needs_training:
        advice = "Next, let train try hiding phrases. It keeps only what helps:"
        if not leans:
            details.append("To learn whether a model leans on them, give --classifier.")
    elif finding in ("none", "real"):
        advice = "Nothing to do: this data gives no reason to hide phrases."
    else:
        advice = f"Nothing to do: {sound[0]} does without these shortcuts."
    return {
        "finding": finding,
        "coverage": coverage,
        "leans": leans,
        "headline": headline,
        "details": details,
        "advice": advice,
        "command": command if needs_training else None,
    }


def _leans(reliance: Figure | None) -> bool | None:
    if reliance and reliance["low"] > 0 and reliance["value"] >= _MIN_RELIANCE:
        return True
    return False if reliance and reliance["high"] < _MIN_RELIANCE else None


def _describe_data(
    findings: Findings, finding: str, suspects: Sequence[Findings], coverage: float
) -> list[str]:
    if finding == "none":
        tested = _count(findings["method"]["phrases_tested"], "phrase")
        return [
            f"No shortcuts: no noun or name predicts a label, of {tested} tested.",
            "Weaker ones may exist, which this much data cannot show.",
        ]
    found = [*findings["shortcuts"], *findings["reversals"]]
    widest = sorted(suspects, key=lambda x: -x["support"] * x["effect_low"])
    where = f"in {coverage:.0%} of the texts: {_list(widest)}."
    if finding == "spurious":
        lines = [f"{_count(len(suspects), 'spurious shortcut')}, {where}"]
        lines.append(_describe_spurious(widest[0]))
    elif finding == "real":
        lines = [
            f"{_count(len(suspects), 'real shortcut')}, {where}",
            "They hold across groups, so a model does well to use them.",
        ]
    else:
        lines = [f"{_count(len(suspects), 'shortcut')}, perhaps spurious, {where}"]
        lines.append(
            "The other groups have too few such texts to tell."
            if findings["method"]["groups"] > 1
            else "To tell spurious from real, give --group-column (an event, source or "
            "month), or --test with data from elsewhere."
        )
    if findings["method"]["groups"] > 1 and len(found) > len(suspects):
        counts = (
            f"{sum(x['scope'] in scopes for x in found):,} {name}"
            for name, scopes in (
                ("spurious", SPURIOUS),
                ("real", ("real",)),
                ("too rare in other groups to tell", ("unclear",)),
            )
        )
        lines.append(f"Of all {len(found):,} shortcuts: {', '.join(counts)}.")
    return lines


def _describe_spurious(row: Findings) -> str:
    said = f"{_quote(row['phrase'])} points to {_quote(row['label'])} in {_quote(row['home'])}"
    if row["scope"] == "reverses":
        return f"{said}, but away from it elsewhere."
    return f"{said}, but elsewhere it is rare or says little."


def _describe_predictability(findings: Findings) -> list[str]:
    if not (found := findings["predictability"]) or not found["held_out"]:
        return []

    def show(scores: Mapping[str, Figure]) -> list[str]:
        return [f"{scores[view]['value']:.0%}" for view in ("names", "nouns", "all")]

    names, nouns, words = show(found["held_out"])
    line = (
        f"A linear model gets a macro F1 of {names} from names alone, {nouns} from nouns "
        f"alone and {words} from all words; chance is {found['chance']:.0%}."
    )
    if found["shifted"]:
        place = findings["test"]["name"] if findings["test"] else "unseen groups"
        line += " On {}: {}, {} and {}.".format(place, *show(found["shifted"]))
    return [line]


def _describe_model(model: Findings, findings: Findings) -> str:
    name, reliance = model["name"], model["reliance"]
    lines = []
    if reliance:
        leans = {True: "leans", False: "does not lean", None: "may lean"}[
            _leans(reliance)
        ]
        lines.append(
            f"{name} {leans} on them: swapping them out turns {reliance['value']:.0%} of "
            f"their rows away from their label ({reliance['low']:.0%} to "
            f"{reliance['high']:.0%})."
        )
    elif findings["shortcuts"]:
        lines.append(
            f"No other phrases fit in their place, so {name} may lean on them."
        )
    scores = [
        f"macro F1 {model['macro_f1']['value']:.0%}",
        f"accuracy {model['accuracy']['value']:.0%}",
    ]
    if worst := model["worst_group"]:
        scores.append(f"macro F1 {worst['value']:.0%} in its worst group")
    scores += [
        f"{flips['value']:.0%} flips when a {kind} is swapped"
        for kind in ("name", "noun")
        if (flips := model[f"{kind}_flips"])
    ]
    data = findings["test"] or findings["data"]
    lines.append(f"{'It' if lines else name} has {', '.join(scores)}.")
    if model["unknown_labels"]:
        labels = ", ".join(map(_quote, model["unknown_labels"]))
        lines.append(
            f"Its answers {labels} are no labels of the data, and count as wrong."
        )
    if model["unknown_labels"] or model["accuracy"]["high"] < 0.5 / len(data["labels"]):
        lines.append(
            "If its labels mean something else than the data's, give --label-map."
        )
    return " ".join(lines)


def _list(rows: Sequence[Findings]) -> str:
    named = ", ".join(_quote(x["phrase"]) for x in rows[:_NAMED])
    return named + (f" and {len(rows) - _NAMED:,} more" if len(rows) > _NAMED else "")


def _quote(text: str) -> str:
    return f'"{text[:60]}{"..." * (len(text) > 60)}"'


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
