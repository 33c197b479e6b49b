"""PLMTuning: a classification head on a pretrained encoder."""

from collections.abc import Sequence

from torch import Tensor
from transformers import AutoModelForSequenceClassification

from ...encoders.checkpoint import Checkpoint, load_checkpoint
from ...encoders.packed_training import UnpaddedPass
from ...inputs import TextInput
from .base import Classifier, Input
from .template import find_pieces
from .truncation import Part, truncate, whole


class HeadClassifier(Classifier):
    kind = "HeadClassifier"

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
        return Input(
            [piece for part in kept for piece in part], sum(map(len, kept[:3]))
        )

    def _logits(
        self, batch: UnpaddedPass | dict[str, Tensor], inputs: Sequence[Input]
    ) -> Tensor:
        logits: Tensor = (
            batch.class_logits()
            if isinstance(batch, UnpaddedPass)
            else self.checkpoint.model(**batch).logits
        )
        return logits.unflatten(0, (-1, 1 + self.task.is_symmetric))
