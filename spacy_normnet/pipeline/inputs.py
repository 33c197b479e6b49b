"""Docs that hold more than one text: a pair, or a text and its aspect."""

from itertools import chain

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..prompts.tasks import Item
from .records import read_aspect, read_pair_gap, store_aspect, store_pair_gap


def make_pair(nlp: Language, first: str, second: str) -> Doc:
    """Join two texts for `nlp` or `nlp.pipe`; read them from `doc._.normalized_pair`.

    nlp (Language): The pipeline whose tokenizer is used.
    first (str): The first text.
    second (str): The second text, which starts a new sentence.
    RETURNS (Doc): Both texts, tokenized, with a space between them if they need one.
    """
    parts = [nlp.make_doc(first), nlp.make_doc(second)]
    words = [token.text for part in parts for token in part]
    spaces = [bool(token.whitespace_) for part in parts for token in part]
    if first and second and not first[-1].isspace():
        spaces[len(parts[0]) - 1] = True
    doc = Doc(nlp.vocab, words=words, spaces=spaces)
    # The tokenizer knows that "n't" is "not", and the parser reads that.
    for token, original in zip(doc, chain(*parts), strict=True):
        if token.norm != original.norm:
            token.norm_ = original.norm_
    if first and second:
        doc[len(parts[0])].is_sent_start = True
    store_pair_gap(doc, len(first), len(doc.text) - len(second))
    return doc


def make_aspect(nlp: Language, text: str, start: int, end: int) -> Doc:
    """Mark what a learner is asked about, such as the dish in a review.

    nlp (Language): The pipeline whose tokenizer is used.
    text (str): The text.
    start (int): The aspect's first character.
    end (int): The character after its last.
    RETURNS (Doc): The text, tokenized, for `nlp` or `nlp.pipe`.
    """
    if not 0 <= start < end <= len(text):
        raise ValueError(
            f"An aspect needs 0 <= start < end <= {len(text)}, the length of its text, "
            f"but it has {start} and {end}."
        )
    doc = nlp.make_doc(text)
    store_aspect(doc, start, end)
    return doc


def make_input(nlp: Language, item: Item) -> Doc:
    """A doc as a user would make it: with a pair or an aspect, and no annotation."""
    if item.pair is not None:
        return make_pair(nlp, item.text, item.pair)
    if item.aspect is not None:
        return make_aspect(nlp, item.text, *item.aspect)
    return nlp.make_doc(item.text)


def copy_tokens(vocab: Vocab, doc: Doc) -> Doc:
    """A doc with the same tokens, and no annotation."""
    return Doc(vocab, [x.text for x in doc], [bool(x.whitespace_) for x in doc])


def read_input(doc: Doc) -> Item:
    """The reverse of `make_input`."""
    text = doc.text
    if (gap := read_pair_gap(doc)) is not None:
        return Item(text[: gap[0]], text[gap[1] :])
    return Item(text, aspect=read_aspect(doc))
