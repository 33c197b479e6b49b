"""The paper's PLMPrompt: a masked LM chooses a label's word for the gap in a template.

The template turns an input into a cloze prompt, and the verbalizer maps labels to words.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Formatter
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..base.edits import Range
from ..base.inputs import TextInput
from ..models.batches import MaskedInput, PieceTokenizer
from ..models.checkpoint import load_masked_lm
from ..models.devices import upload
from ..models.passes import Pass
from .pretrained import Part, PretrainedClassifier, find_pieces, truncate, uncut
from .tasks import NOT_ENTAILMENT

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
# Fills any template, so that a label's word can be tokenized in its place.
_DUMMY = TextInput("x", "x", (0, 1))


class PromptClassifier(PretrainedClassifier):
    """Classifies by filling the mask of a template with each label's word.

    For a label whose word has the pieces w_1 ... w_n, the gap gets n masks, and

        logit(label) = (1 / n) * sum_i log P(mask i = w_i | prompt)

    So a word gains nothing by being short, and never meets a gap of the wrong size. The
    probabilities are the softmax of these logits.
    """

    kind = "PromptClassifier"

    def __init__(
        self,
        *settings: Any,
        template: str | None = None,
        verbalizer: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(*settings, **options)
        self.template = Template(template or TEMPLATES[self.task.name], self.task.needs)
        self._is_own_verbalizer = verbalizer is not None
        usual = VERBALIZERS.get(self.task.name, {})
        self._verbalizer = usual if verbalizer is None else verbalizer

    def _load(self, labels: Sequence[str], folder: Path | None) -> None:
        """Load the masked LM, and split each label's word into pieces."""
        if folder is None:
            self._use(load_masked_lm(self.name, self.revision).with_nfkc())
        else:
            self._use(load_masked_lm(str(folder)))
        lacking = [label for label in labels if label not in self._verbalizer]
        if lacking and self._is_own_verbalizer:
            raise ValueError(
                f"The verbalizer has no word for the label '{lacking[0]}'."
            )
        words = [self._verbalizer.get(label, label) for label in labels]
        self._stand_in = words[0]
        self._words: list[list[int]] = []
        for label, word in zip(labels, words, strict=True):
            parts, mask = self.template.split(_DUMMY, word, self.pieces)
            ids = list(parts[mask].ids)
            if not ids or self.checkpoint.tokenizer.unk_token_id in ids:
                raise ValueError(
                    f"'{self.name}' cannot spell {word!r}, the word for the label "
                    f"'{label}'. Give another in the verbalizer."
                )
            if ids in self._words:
                raise ValueError(
                    f"The labels '{labels[self._words.index(ids)]}' and '{label}' have the "
                    f"same word, {word!r}. Give each its own in the verbalizer."
                )
            self._words.append(ids)
        self._sizes = sorted({len(ids) for ids in self._words})

    def _inputs(self, item: TextInput) -> list[MaskedInput]:
        """Make one prompt for each size of gap that the labels' words need."""
        parts, mask = self.template.split(item, self._stand_in, self.pieces)
        # Cut for the longest word, so that all labels are judged on the same text.
        parts[mask] = uncut([0] * self._sizes[-1])
        kept = truncate(parts, self._length)
        before = [piece for part in kept[:mask] for piece in part]
        after = [piece for part in kept[mask + 1 :] for piece in part]
        inputs = []
        for size in self._sizes:
            ids = before + [self.checkpoint.tokenizer.mask_token_id] * size + after
            gap = len(before) + np.arange(size)
            inputs.append(MaskedInput(np.array(ids), len(ids), gap))
        return inputs

    def _logits(self, forward: Pass) -> Tensor:
        log_probabilities = forward.word_logits().float().log_softmax(-1)
        # For each size of gap, a tensor of shape [items, size, vocabulary].
        by_item = log_probabilities.unflatten(0, (-1, sum(self._sizes)))
        gaps = dict(zip(self._sizes, torch.split(by_item, self._sizes, 1), strict=True))
        # Indexing by lists would wait for a GPU twice for each label.
        pieces = upload(np.concatenate(self._words), by_item.device)
        words = torch.split(pieces, list(map(len, self._words)))
        places = torch.arange(max(self._sizes), device=by_item.device)
        means = [gaps[len(x)][:, places[: len(x)], x].mean(1) for x in words]
        return torch.stack(means, 1).unsqueeze(1)


class Template:
    """A cloze template with {mask} once, {text}, and the field that the task needs."""

    def __init__(self, text: str, needs: str | None) -> None:
        try:
            self._parts = [part[:2] for part in Formatter().parse(text)]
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
        """Tokenize the whole prompt, as in pretraining, and then split it at the fields.

        RETURNS (tuple[list[Part], int]): Its parts, and the index of the part that is `word`.
        """
        prompt, places = self.fill(item, word)
        ids, offsets = pieces.encode(prompt)
        parts, mask, done = [uncut(pieces.prefix)], 0, 0
        for field, (start, end) in places:
            # The space before a rare word can be a piece of its own, and is part of it.
            space = field == "mask" and prompt[start - 1 : start] == " "
            first, last = find_pieces(offsets, start - space, end)
            first, last = max(done, first), max(done, last)
            parts.append(uncut(ids[done:first]))
            if field == "mask":
                mask = len(parts)
            keep = (0, last - first) if field in ("mask", "aspect") else (0, 0)
            if field == "text" and item.aspect is not None:
                left, right = item.aspect
                keep = find_pieces(offsets[first:last], start + left, start + right)
            parts.append(Part(ids[first:last], keep))
            done = last
        return [*parts, uncut([*ids[done:], *pieces.suffix])], mask


def _is_quoted(text: str) -> bool:
    return text.count('"') == 2 and text[0] == text[-1] == '"'
