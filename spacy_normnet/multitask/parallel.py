"""A reader of parallel text, for the `translation` head."""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from ..classify.corpus import Reader
from ..formats.lines import read_lines
from ..formats.rows import check_size, report_left_out
from ..system.streams import open_input

_TRANSLATION = "normnet_translation"


@registry.readers("spacy-normnet.ParallelCorpus.v1")
def make_parallel_corpus(source: Path, target: Path, limit: int = 0) -> Reader:
    """Read two text files in which each line translates the other file's line.

    source (Path): The texts that the encoder reads.
    target (Path): The texts that the head learns to write.
    limit (int): The most pairs to read; 0 is all.
    """
    if limit < 0:
        raise ValueError(f"limit cannot be negative, as {limit} is. 0 reads all pairs.")
    pairs: list[tuple[str, str]] = []

    def read(nlp: Language) -> Iterator[Example]:
        if not pairs:
            pairs.extend(_read_pairs(Path(source), Path(target))[: limit or None])
        for text, translation in pairs:
            reference = nlp.make_doc(text)
            reference.user_data[_TRANSLATION] = translation
            yield Example(nlp.make_doc(text), reference)

    return read


def translation_of(doc: Doc) -> str | None:
    translation: str | None = doc.user_data.get(_TRANSLATION)
    return translation


def _read_pairs(source: Path, target: Path) -> list[tuple[str, str]]:
    texts, translations = _read_texts(source), _read_texts(target)
    if len(texts) != len(translations):
        raise ValueError(
            f"'{source}' has {len(texts):,} lines and '{target}' has "
            f"{len(translations):,}, but each line must translate the other file's."
        )
    pairs, halves = [], []
    for number, pair in enumerate(zip(texts, translations, strict=True), 1):
        check_size(pair, f"{source}, line {number}")
        if all(pair):
            pairs.append(pair)
        elif any(pair):
            halves.append(f"{target if pair[0] else source}, line {number}")
    if halves:
        report_left_out({"an empty side": halves})
    return pairs


def _read_texts(path: Path) -> list[str]:
    with open_input(path, in_memory=True) as stream:
        texts = [" ".join(x.split()) for x in read_lines(stream, str(path), None)]
    while texts and not texts[-1]:
        texts.pop()
    return texts
