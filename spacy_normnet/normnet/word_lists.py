"""English word lists, and tests for opinion words and negations."""

from spacy.tokens import Token


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = _words("a an the")
# Often tagged as nouns, but they negate, or quantify what follows their "of".
NEGATING_NOUNS = _words("no none not nothing nobody")
QUANTIFYING_NOUNS = _words(
    "bit bunch couple dozen dozens half handful hundreds lack loads lot lots majority "
    "number plenty thousands billions millions ton tons"
)
NEGATIONS = NEGATING_NOUNS | _words("n't neither never non nor nowhere without")
# Capitalized, these are often tagged as part of a name: "Horrible Customer Service."
OPINION_ADJECTIVES = _words(
    "amazing awesome awful bad beautiful best cheap decent delicious dirty disappointing "
    "excellent fabulous fantastic fast fresh friendly good great horrible lousy lovely "
    "mediocre nice outstanding overpriced perfect poor rude slow superb tasty terrible "
    "terrific wonderful worst"
)
# Nouns that pass a judgement. Swapping one for another can change a text's label.
OPINION_NOUNS = _words(
    "annoyance bargain beauty blast bliss bonus bore bummer catastrophe charm complaint "
    "complaints crap delight disappointment disaster disgrace downside drawback dud "
    "embarrassment excellence failure favorite favorites favourite fiasco flaw flaws "
    "flop fraud frustration fun garbage gem gems genius hassle hate headache heaven hell "
    "highlight horror idiot idiots insult jerk joke joy junk kudos letdown loser love "
    "masterpiece mediocrity mess mistake nightmare nonsense nuisance pain paradise "
    "perfection pity pleasure plus problem problems regret ripoff rubbish rudeness scam "
    "shame standout steal success trash treasure treat triumph waste winner wonder yum"
)


def is_opinion(token: Token) -> bool:
    """Check for an adjective or adverb outside a name, or a listed English opinion word."""
    if token.pos_ in ("ADJ", "ADV") and not token.ent_type:
        return True
    return token.lang_ == "en" and (
        token.lower_ in OPINION_NOUNS or token.lower_ in OPINION_ADJECTIVES
    )


def is_negation(token: Token) -> bool:
    return (
        token.dep_ == "neg"
        or "Neg" in token.morph.get("Polarity", [])
        or (token.lang_ == "en" and token.lower_ in NEGATIONS)
    )
