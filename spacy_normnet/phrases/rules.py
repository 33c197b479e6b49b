"""Replacement rules say which part of an unpredictable span becomes its slot."""

from collections.abc import Callable
from typing import NamedTuple

import catalogue
from spacy.tokens import Span

from .head_nouns import clip, find_head_noun, is_article
from .names import name_key
from .word_lists import is_opinion


class Replacement(NamedTuple):
    """The result of a replacement rule: the tokens to replace, and their slot's key.

    span (Span): The tokens to replace.
    key (str): Replacements with one key, ignoring case, share one slot. Once one of
        them is made in a doc, all are.
    """

    span: Span
    key: str


Rule = Callable[[Span], Replacement | None]

replacement_rules = catalogue.create(
    "spacy_normnet", "replacement_rules", entry_points=True
)


@replacement_rules.register("chunk")
def replace_chunk(span: Span) -> Replacement:
    """Replace the whole span, as the paper does."""
    chunk = clip(span, span.root) if span.label_ == "NP" else span
    return Replacement(chunk, chunk.text)


@replacement_rules.register("core")
def replace_core(span: Span) -> Replacement | None:
    """Replace the head noun with its compounds, or the whole name, and its article."""
    core = find_head_noun(span)
    if core is None:
        return None
    if core.start > span.start and is_article(span.doc[core.start - 1]):
        return Replacement(span.doc[core.start - 1 : core.end], core.text)
    has_article = len(core) > 1 and is_article(core[0])
    return Replacement(core, core[1:].text if has_article else core.text)


@replacement_rules.register("noun")
def replace_noun(span: Span) -> Replacement | None:
    """Replace the head noun but not its article, and keep opinions such as "disaster"."""
    core = find_head_noun(span)
    if core is None or (name_key(span) is None and any(map(is_opinion, core))):
        return None
    noun = core[1:] if len(core) > 1 and is_article(core[0]) else core
    return Replacement(noun, noun.text)


def get_rule(name: str) -> Rule:
    try:
        rule: Rule = replacement_rules.get(name)
    except catalogue.RegistryError:
        raise ValueError(
            f"Unknown value {name!r} for replace. Use one of: "
            f"{', '.join(sorted(replacement_rules.get_all()))}; or register a rule "
            "with spacy_normnet.replacement_rules."
        ) from None
    return rule
