"""PLMPrompt: a masked LM chooses among the labels' words for a gap in a template."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...encoders.checkpoint import load_masked_lm
from ...encoders.hf_forward import logits_at
from ...encoders.packed_training import UnpaddedPass
from ...text.inputs import TextInput
from ..models.base import Input, PretrainedClassifier
from ..models.truncation import truncate, whole
from .template import TEMPLATES, VERBALIZERS, Template


class PromptClassifier(PretrainedClassifier):
    """Classifies by filling the mask of a template with each label's word.

    A label's logit is the mean log-probability of its word's pieces, read from an
    input with just as many masks. So a word gains nothing by being short, and never
    meets a gap of the wrong size.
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
            parts, mask = self.template.split(
                TextInput("x", "x", (0, 1)), word, self.pieces
            )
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

    def _inputs(self, item: TextInput) -> list[Input]:
        parts, mask = self.template.split(item, self._stand_in, self.pieces)
        # Cut for the longest word, so that all labels are judged on the same text.
        parts[mask] = whole([0] * self._sizes[-1])
        kept = truncate(parts, self._length)
        before = [piece for part in kept[:mask] for piece in part]
        after = [piece for part in kept[mask + 1 :] for piece in part]
        inputs = []
        for size in self._sizes:
            ids = before + [self.checkpoint.tokenizer.mask_token_id] * size + after
            inputs.append(Input(ids, len(ids), range(len(before), len(before) + size)))
        return inputs

    def _logits(
        self, batch: UnpaddedPass | dict[str, Tensor], inputs: Sequence[Input]
    ) -> Tensor:
        if isinstance(batch, UnpaddedPass):
            logits = batch.word_logits()
        else:
            ids = batch["input_ids"]
            masked = [
                row * ids.shape[1] + i for row, x in enumerate(inputs) for i in x.read
            ]
            logits = logits_at(self.checkpoint.model, batch, ids.new_tensor(masked))
        by_item = logits.float().log_softmax(-1).unflatten(0, (-1, sum(self._sizes)))
        ends = dict(zip(self._sizes, accumulate(self._sizes), strict=True))
        means = [
            by_item[
                :, list(range(ends[len(word)] - len(word), ends[len(word)])), word
            ].mean(1)
            for word in self._words
        ]
        return torch.stack(means, 1).unsqueeze(1)
