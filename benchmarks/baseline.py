"""What everything is measured against: length-sorted transformers batches."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch

from spacy_normnet.models.batches import MaskedInput
from spacy_normnet.models.checkpoint import Checkpoint
from spacy_normnet.models.devices import upload
from spacy_normnet.models.scoring.runner import Floats

# The usual batch size, and one that fills a large GPU.
BATCH_SIZES = (32, 512)


class SortedBatches:
    """Gives the same sums as `Runner`. It is written to be a fair opponent: softmax
    only at the masks, and no waiting for a GPU between batches.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        device: torch.device,
        dtype: torch.dtype,
        size: int = 32,
    ) -> None:
        self._model = deepcopy(checkpoint.model).to(device, dtype)
        self._tokenizer = checkpoint.tokenizer
        self._device, self._size = device, size

    @torch.inference_mode()
    def __call__(self, variants: Sequence[MaskedInput]) -> Floats:
        order = sorted(range(len(variants)), key=lambda i: len(variants[i].ids))
        sums = [
            self._score([variants[i] for i in order[start : start + self._size]])
            for start in range(0, len(order), self._size)
        ]
        totals = np.zeros(len(variants))
        totals[order] = torch.cat(sums).cpu().numpy()
        return totals

    def _score(self, batch: Sequence[MaskedInput]) -> torch.Tensor:
        ids = np.full((len(batch), len(batch[-1].ids)), self._tokenizer.pad_token_id)
        attended = np.zeros_like(ids)
        for row, variant in enumerate(batch):
            ids[row, : len(variant.ids)] = variant.ids
            attended[row, : len(variant.ids)] = 1
        rows = np.repeat(range(len(batch)), [len(v.positions) for v in batch])
        columns = np.concatenate([variant.positions for variant in batch])
        targets = ids[rows, columns]
        ids[rows, columns] = self._tokenizer.mask_token_id
        ids, attended, rows, columns, targets = (
            upload(array, self._device)
            for array in (ids, attended, rows, columns, targets)
        )
        logits = self._model(input_ids=ids, attention_mask=attended).logits[
            rows, columns
        ]
        losses = torch.nn.functional.cross_entropy(
            logits.float(), targets, reduction="none"
        )
        return losses.new_zeros(len(batch)).index_add_(0, rows, losses)


@torch.inference_mode()
def embed_sorted(model: Any, tokenizer: Any, size: int, texts: Sequence[str]) -> Floats:
    """Return the unit vectors of mean-pooled texts, as sentence-transformers computes them."""
    order, parts = np.argsort([-len(x) for x in texts]), []
    for start in range(0, len(order), size):
        some = [texts[i] for i in order[start : start + size]]
        inputs = tokenizer(some, padding=True, return_tensors="pt").to(model.device)
        states = model(**inputs).last_hidden_state.float()
        parts.append((states * inputs["attention_mask"][..., None]).sum(1))
    vectors = torch.nn.functional.normalize(torch.cat(parts))
    return vectors.cpu().numpy()[order.argsort()]
