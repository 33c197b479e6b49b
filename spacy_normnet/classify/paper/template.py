"""Filling a cloze template, and turning it into word pieces."""

from string import Formatter

from ...encoders.tokenizer import PieceTokenizer
from ...text.edits import Range
from ...text.inputs import TextInput
from ..models.tasks import NOT_ENTAILMENT
from ..models.truncation import Part, find_pieces, whole

# The paper's, by task. A label that a verbalizer lacks is its own word.
TEMPLATES = {
    "text": "{text} It is {mask}.",
    "aspect": (
        'The sentiment polarity of the writer toward "{aspect}" is {mask} according to '
        'the statement "{text}".'
    ),
    "paraphrase": (
        'The meaning of the statement "{text}" is {mask} the statement of "{pair}".'
    ),
    "inference": 'From the statement "{text}" we deduce that "{pair}" {mask} happen.',
}
VERBALIZERS = {
    "paraphrase": {"1": "consistent with", "0": "different from"},
    "inference": {
        "entailment": "can",
        "contradiction": "cannot",
        "neutral": "may",
        NOT_ENTAILMENT: "cannot",
    },
}


class Template:
    """A cloze template with {mask} once, {text}, and the field that the task needs."""

    def __init__(self, text: str, needs: str | None) -> None:
        try:
            self._parts = [
                (words, field) for words, field, *_ in Formatter().parse(text)
            ]
        except ValueError as error:
            raise ValueError(
                f"The template {text!r} is malformed ({error}). Double a brace that is "
                "meant as text."
            ) from None
        fields = [field for _, field in self._parts if field is not None]
        expected = ["mask", "text", *filter(None, [needs])]
        if set(fields) != set(expected) or fields.count("mask") > 1:
            names = ", ".join(f"{{{field}}}" for field in expected)
            raise ValueError(
                f"For this task a template holds {names} and no other field, and the mask "
                f"only once. This one is: {text!r}"
            )

    def fill(self, item: TextInput, word: str) -> tuple[str, list[tuple[str, Range]]]:
        """Fill the template, with `word` for the mask, and note each field's offsets."""
        values = {"text": item.text, "pair": item.pair or "", "mask": word}
        if item.aspect is not None:
            values["aspect"] = item.text[slice(*item.aspect)]
        prompt, places = "", []
        for words, field in self._parts:
            prompt += words
            if field is None:
                continue
            value = values[field]
            if field == "aspect" and prompt.endswith('"') and _is_quoted(value.strip()):
                value = value.strip()[1:-1]  # A slot brings quotes of its own.
            places.append((field, (len(prompt), len(prompt) + len(value))))
            prompt += value
        return prompt, places

    def split(
        self, item: TextInput, word: str, pieces: PieceTokenizer
    ) -> tuple[list[Part], int]:
        """Tokenize the whole prompt, as in pretraining, then split it at the fields.

        RETURNS (tuple[list[Part], int]): Its parts, and which of them is the word.
        """
        prompt, places = self.fill(item, word)
        ids, offsets = pieces.encode(prompt)
        parts, mask, done = [whole(pieces.prefix)], 0, 0
        for field, (start, end) in places:
            # The space before a rare word can be a piece of its own, and is part of it.
            space = field == "mask" and prompt[start - 1 : start] == " "
            first, last = (
                max(done, i) for i in find_pieces(offsets, start - space, end)
            )
            parts.append(whole(ids[done:first]))
            if field == "mask":
                mask = len(parts)
            keep = (0, last - first) if field in ("mask", "aspect") else (0, 0)
            if field == "text" and item.aspect is not None:
                keep = find_pieces(
                    offsets[first:last], *(start + i for i in item.aspect)
                )
            parts.append(Part(ids[first:last], keep))
            done = last
        return [*parts, whole([*ids[done:], *pieces.suffix])], mask


def _is_quoted(text: str) -> bool:
    return text.count('"') == 2 and text[0] == text[-1] == '"'
