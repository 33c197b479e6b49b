"""PLMTuning: a classification head on a pretrained encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from ...encoders.checkpoint import Checkpoint, load_checkpoint
from ...encoders.packed_training import UnpaddedPass
from ...text.inputs import TextInput
from .base import Classifier, Input
from .template import find_pieces
from .truncation import Part, truncate, whole


class HeadClassifier(Classifier):
    kind = "HeadClassifier"

    def __init__(
        self,
        name: str,
        revision: str | None,
        device: str,
        max_length: int,
        task: str,
        mean_pooling: bool = False,
        *,
        mixed_precision: bool = False,
    ) -> None:
        super().__init__(
            name, revision, device, max_length, task, mixed_precision=mixed_precision
        )
        self._mean_pooling = mean_pooling

    def _load(
        self, name: str, revision: str | None, labels: Sequence[str]
    ) -> Checkpoint:
        checkpoint, missing = load_checkpoint(
            AutoModelForSequenceClassification,
            name,
            revision,
            num_labels=len(labels),
            ignore_mismatched_sizes=True,
        )
        inside = f"{checkpoint.model.base_model_prefix}."
        for key in missing:
            if key.startswith(inside) and ".pooler." not in key:
                raise ValueError(
                    f"'{name}' lacks weights of its encoder, such as {key}."
                )
        return checkpoint

    def _prepare(self, labels: Sequence[str]) -> None:
        tokenizer = self.checkpoint.tokenizer
        # Only BERT has the paper's marker. The mask token never comes from text either.
        self._marker = tokenizer.get_vocab().get("[unused1]", tokenizer.mask_token_id)

    def _inputs(self, item: TextInput) -> list[Input]:
        if item.pair is not None:
            orders = [(item.text, item.pair), (item.pair, item.text)]
            return [
                self._pair(*texts) for texts in orders[: 1 + self.task.is_symmetric]
            ]
        ids, offsets = self.pieces.encode(item.text)
        text = Part(ids)
        if item.aspect is not None:
            first, last = find_pieces(offsets, *item.aspect)
            marked = [self._marker, *ids[first:last], self._marker]
            text = Part([*ids[:first], *marked, *ids[last:]], (first, last + 2))
        return [
            self._join([whole(self.pieces.prefix), text, whole(self.pieces.suffix)])
        ]

    def _pair(self, first: str, second: str) -> Input:
        pieces = self.pieces
        one, other = (Part(pieces.encode(text)[0]) for text in (first, second))
        parts = [
            whole(pieces.prefix),
            one,
            whole(pieces.separator),
            other,
            whole(pieces.suffix),
        ]
        return self._join(parts)

    def _join(self, parts: Sequence[Part]) -> Input:
        """Truncate and join parts into one input. The first three have token type 0."""
        kept = truncate(parts, self._length)
        ids = [piece for part in kept for piece in part]
        read = range(len(ids) if self._mean_pooling else 1)
        return Input(ids, sum(map(len, kept[:3])), read)

    def _logits(
        self, batch: UnpaddedPass | dict[str, Tensor], inputs: Sequence[Input]
    ) -> Tensor:
        if self._mean_pooling:
            logits = self._pooled_logits(batch, [len(x.ids) for x in inputs])
        elif isinstance(batch, UnpaddedPass):
            logits = batch.class_logits()
        else:
            logits = self.checkpoint.model(**batch).logits
        return logits.unflatten(0, (-1, 1 + self.task.is_symmetric))

    def _pooled_logits(
        self, batch: UnpaddedPass | dict[str, Tensor], lengths: list[int]
    ) -> Tensor:
        model = self.checkpoint.model
        if isinstance(batch, UnpaddedPass):
            sequences = list(batch.states.split(lengths))
        else:
            base: Any = model.base_model
            encoder = base.encoder if model.config.is_encoder_decoder else base
            states = encoder(**batch).last_hidden_state
            sequences = [x[:n] for x, n in zip(states, lengths, strict=True)]
        # Models name their heads differently, but each ends in a linear layer.
        head = (x for x in model.children() if x is not model.base_model)
        *_, last = (x for y in head for x in y.modules() if isinstance(x, nn.Linear))
        logits: Tensor = last(torch.stack([x.mean(0) for x in sequences]))
        return logits
