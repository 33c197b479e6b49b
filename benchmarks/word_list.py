"""Build the English word list that truecasing reads. Needs the lexnorm extra.

python -m benchmarks.word_list /usr/share/dict/american-english-large dist.*.first

spacy_normnet/phrases/data/NOTICE.txt names the sources, and describes the format.
"""

import gzip
import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import spacy_lookups_data
import srsly
import typer
from spacy.lang.en.stop_words import STOP_WORDS

from spacy_normnet.phrases.word_lists import CHAT_WORDS, DATE_WORDS
from spacy_normnet.text.mentions import TITLES

LIST = Path(__file__).parents[1] / "spacy_normnet/phrases/data/english.txt.gz"
# Rarer words are left out. These are natural logarithms of probabilities.
RAREST, RAREST_SLANG = -17.0, -14.0
# The shares of capitalized uses above which a word is a name, and may be one.
NAME_SHARE, NAME_SHARE_IN_DICTIONARY, AMBIGUOUS_SHARE = 0.55, 0.69, 0.27
# Given names that more often name a place or a firm.
PLACES = (
    "adelaide africa alaska albany alberta alexandria america argentina arizona asia "
    "athens augusta aurora austin boston brooklyn carolina chad china cleveland "
    "dakota dallas denver florida france geneva georgia houston india indiana israel "
    "kenya london louisiana mercedes miami montana nevada odessa orlando paris "
    "phoenix santa santiago savannah sydney tennessee valencia venice vienna virginia "
)


def main(dictionary: Path, census: list[Path]) -> None:
    """Write each word in its usual case, with its kind."""
    given = {
        line.split()[0].lower() for x in census for line in x.read_text().splitlines()
    }
    given -= {*PLACES.split(), *DATE_WORDS}
    spelt = set(dictionary.read_text("utf-8").split())
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for form, logarithm in _table("lexeme_prob").items():
        if re.fullmatch("[A-Za-zÀ-ÖØ-öø-ÿ]+", form):
            uses[form.lower()][form] = math.exp(logarithm)  # type: ignore[assignment]
    classes = _word_classes()
    capitalized = {form.lower() for form in spelt if not form.islower()}
    entries = {}
    for word, forms in uses.items():
        if math.log(forms.total()) < RAREST or len(word) < 2:
            continue
        share = 1 - forms[word] / forms.total()
        name = max(forms.keys() - {word}, key=forms.__getitem__, default=word.title())
        is_noun = "noun" in classes[word]
        if word in TITLES and len(word) < 4:
            entries[word.title()] = "name"
        elif (
            word in CHAT_WORDS
            or (word in STOP_WORDS and forms[word.upper()] < 0.2 * forms.total())
            or (word in spelt and word not in capitalized)
        ):
            entries[word] = "common"
        elif share > (NAME_SHARE_IN_DICTIONARY if word in spelt else NAME_SHARE) or (
            word in capitalized and word not in spelt and share > AMBIGUOUS_SHARE
        ):
            entries[name] = "given" if word in given and name.istitle() else "name"
        elif share > AMBIGUOUS_SHARE:
            entries.update({name: "either"} if word in spelt else {})
        elif word in spelt or math.log(forms.total()) > RAREST_SLANG:
            entries[word] = "common"
        if entries.get(word) == "common" and classes[word] and not is_noun:
            entries[word] = "adjective" if "adj" in classes[word] else "verb"
        elif entries.get(word) == "common" and "adj" in classes[word]:
            entries[word] = "modifier"
        elif entries.get(word) == "common" and classes[word] == {"noun"}:
            entries[word] = "noun"
    for word in _table("lemma_index")["adj"]:
        if re.fullmatch(r"[a-z]+(-[a-z]+)+", word) and "noun" not in classes[word]:
            entries[word] = "adjective"
    lines = "".join(f"{form}\t{kind}\n" for form, kind in sorted(entries.items()))
    LIST.write_bytes(gzip.compress(lines.encode(), mtime=0))
    print(Counter(entries.values()))


def _table(name: str) -> Any:
    return srsly.read_gzip_json(f"{spacy_lookups_data.en[name]}.gz")


def _word_classes() -> dict[str, set[str]]:
    """Give each inflected form the classes that WordNet has for its lemmas."""
    classes: dict[str, set[str]] = defaultdict(set)
    rules, exceptions = _table("lemma_rules"), _table("lemma_exc")
    for name, lemmas in _table("lemma_index").items():
        for lemma in lemmas:
            classes[lemma].add(name)
            for ending, stem_ending in rules.get(name, ()):
                if lemma.endswith(stem_ending) and name != "adj":
                    classes[lemma.removesuffix(stem_ending) + ending].add(name)
        for form in exceptions.get(name, ()):
            classes[form].add(name)
    return classes


if __name__ == "__main__":
    typer.run(main)
