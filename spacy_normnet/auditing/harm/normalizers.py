"""The two things whose harm an audit measures: hiding names, and normnet."""

from collections.abc import Collection, Sequence

from spacy.language import Language
from spacy.tokens import Doc, Token

from ...hiding.writing import choose_stand_ins
from ...normnet.component import NormNet
from ...normnet.extensions import get_slots
from ...phrases.rules import get_rule
from ...phrases.word_lists import (
    OPINION_ADJECTIVES,
    OPINION_NOUNS,
    is_negation,
    is_opinion,
)
from ...pipeline.doc_inputs import make_input
from ...system.progress import progress
from ...text.edits import Edit, Range
from ..texts import Text
from .sample import Stakes, is_inside

_WINDOW = 512
_BYTES_PER_PIECE = 4


class Normalizer:
    """Replaces names with slots, as `train` does. That needs no masked LM.

    skipped (Sequence[str]): The components that parsing does without.
    """

    name = "names"
    skipped: Sequence[str] = ()

    def __init__(self) -> None:
        self.stakes: dict[Text, Stakes] = {}

    def note_stakes(self, text: Text, doc: Doc) -> None:
        names = [x.phrase[:2] for x in text.occurrences if x.is_name]
        words = {
            "opinions": [_locate(x) for x in doc if _judges(x, names)],
            "negations": [_locate(x) for x in doc if is_negation(x)],
        }
        reach, cost = self._find_reach(text, doc)
        self.stakes[text] = Stakes(reach, words, cost)

    def __call__(self, texts: Collection[Text]) -> dict[Text, list[Edit]]:
        """Find each text's slots."""
        edits = {}
        for text in texts:
            names = [x.phrase for x in text.occurrences if x.is_name]
            slots = zip(names, choose_stand_ins(names, "letters"), strict=True)
            edits[text] = [(x.start, x.end, slot) for x, slot in slots]
        return edits

    def _find_reach(self, text: Text, doc: Doc) -> tuple[list[Range], int]:
        return [x.phrase[:2] for x in text.occurrences if x.is_name], 0


class _NormNetNormalizer(Normalizer):
    """Replaces what one of a pipeline's components finds unpredictable."""

    name = "normnet"

    def __init__(self, nlp: Language, name: str, normnet: NormNet) -> None:
        super().__init__()
        self._nlp, self._normnet = nlp, normnet
        self._rule = get_rule(nlp.get_pipe_config(name)["replace"])
        self.skipped = nlp.pipe_names[nlp.pipe_names.index(name) :]

    def __call__(self, texts: Collection[Text]) -> dict[Text, list[Edit]]:
        inputs = (make_input(self._nlp, text.item) for text in texts)
        docs = self._nlp.pipe(inputs, batch_size=32, disable=self.skipped[1:])
        edits = {}
        with progress(len(texts), "Normalizing") as bar:
            for text, doc in zip(texts, docs, strict=True):
                found = () if (slots := get_slots(doc)) is None else slots.occurrences
                edits[text] = [(x.start, x.end, f'"{x.name}"') for x in found]
                bar.update()
        return edits

    def _find_reach(self, text: Text, doc: Doc) -> tuple[list[Range], int]:
        spans = list(self._normnet.get_spans(doc))
        parts = (x.span for x in map(self._rule, spans) if x is not None)
        pieces = max(len(doc), len(doc.text.encode()) // _BYTES_PER_PIECE) + 2
        # Each phrase is masked in a pass of its own.
        cost = len({x.text.lower() for x in spans}) * min(pieces, _WINDOW)
        return sorted((x.start_char, x.end_char) for x in parts), cost


def choose_normalizer(nlp: Language, *, is_required: bool) -> Normalizer:
    """Take the pipeline's first normnet, or else hide names."""
    for name, component in nlp.pipeline:
        if isinstance(component, NormNet):
            return _NormNetNormalizer(nlp, name, component)
    if is_required:
        raise ValueError("The pipeline has no normnet. Call nlp.add_pipe('normnet').")
    return Normalizer()


def _judges(token: Token, names: Sequence[Range]) -> bool:
    """Check for an opinion word. In tweets, "#", "@user" and "Sandy" pass for adjectives."""
    if not (token.text[0].isalpha() and is_opinion(token)):
        return False
    is_listed = token.lower_ in OPINION_ADJECTIVES or token.lower_ in OPINION_NOUNS
    return is_listed or not is_inside(_locate(token), names)


def _locate(token: Token) -> Range:
    return token.idx, token.idx + len(token)
