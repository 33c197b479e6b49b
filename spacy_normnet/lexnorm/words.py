"""Group spaCy's tokens into the words of noisy text: "dont" is two tokens, one word."""

import regex
from spacy.tokens import Doc, Token

from ..pipeline.doc_inputs import read_pair_gap

# Unlike that of `re`, this \w takes combining marks.
_INSIDE_A_WORD = regex.compile(
    r"(?<=\w)['\u2019/-]?\w|(?<=\w['\u2019/-])\w|(?<=[#@])(?<!\w[#@])\w"
)

Word = list[Token]


def find_lines(doc: Doc, text: str) -> list[list[Word]]:
    """Split a Doc into lists of words at line breaks, tabs and a pair's gap, to stop merges."""
    second = (read_pair_gap(doc) or (0, 0))[1]
    lines: list[list[Word]] = [[]]
    end, is_link = -1, False
    for token in doc:
        start, size = token.idx, len(token)
        is_space = text[start].isspace() and token.is_space
        if start == second or (is_space and token.text.strip(" ")):
            lines.append([])
        if is_space:
            continue
        if (
            start == end
            and lines[-1]
            and (is_link or _INSIDE_A_WORD.match(text, start))
        ):
            lines[-1][-1].append(token)
        else:
            lines[-1].append([token])
            is_link = False
        end = start + size
        is_link = is_link or "://" in text[start:end]
    return list(filter(None, lines))


def bounds(word: Word) -> tuple[int, int]:
    return word[0].idx, word[-1].idx + len(word[-1])
