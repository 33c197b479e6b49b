"""Run masked inputs through a network, in batches that fit the device."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..encoders.batches import Variant, group_identical, pack
from ..encoders.build import Network
from ..encoders.checkpoint import Checkpoint
from ..encoders.devices import is_out_of_memory, upload
from .types import Scores

Floats = NDArray[np.float64]

# Pieces in a batch: enough to fill the matrix units, few enough for the CPU's cache.
_BATCH_TOKENS = {"cpu": 2048, "mps": 8192, "cuda": 65536}
# A batch may hold this many logits for each piece of its budget.
_LOGITS_PER_TOKEN = 8192


class Runner:
    """Computes the summed negative log-likelihood of each variant's phrase.

    batch_tokens (int | None): The most pieces in a batch. It is halved, for good,
        whenever the device runs out of memory.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        network: Network,
        device: torch.device,
        batch_tokens: int | None = None,
    ) -> None:
        self.network = network
        self.device = device
        self.batch_tokens = batch_tokens or _BATCH_TOKENS[device.type]
        self._mask_id = checkpoint.tokenizer.mask_token_id
        self._unknown_id = checkpoint.tokenizer.unk_token_id
        self._vocabulary = checkpoint.model.config.vocab_size

    @torch.inference_mode()
    def __call__(self, variants: Sequence[Variant]) -> Floats:
        totals = np.zeros(len(variants))
        if not variants:
            return totals
        indices = self.group(variants)
        groups = [[variants[i] for i in group] for group in indices]
        # Nothing in this loop waits for a GPU, so it computes one batch while the
        # next is packed. The losses come back in one copy at the end.
        parts = []
        start = 0
        while start < len(groups):
            end = self._batch_end(groups, start)
            try:
                parts.append(self.losses(groups[start:end]))
                start = end
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                self._shrink(groups[start:end], error)
        losses = torch.cat(parts).cpu().numpy().astype(np.float64)
        if not np.isfinite(losses).all():
            raise ValueError(
                "The model gave scores that are not finite. In float16 that is "
                "an overflow: set its precision to 'bfloat16' or 'float32'."
            )
        order = [i for group in indices for i in group]
        widths = np.array([len(variants[i].positions) for i in order])
        totals[order] = np.add.reduceat(losses, widths.cumsum() - widths)
        return totals

    def group(self, variants: Sequence[Variant]) -> list[list[int]]:
        """Group the indices of the variants that share one input, longest input first."""
        return group_identical(variants)

    def losses(self, groups: Sequence[Sequence[Variant]]) -> Tensor:
        """Compute the loss of each target piece in float32, whatever the network's dtype."""
        batch = pack(groups, self._mask_id)
        # The log-softmax works in place: copies of the logits would set the peak of memory.
        logits = self.network(batch).float()
        logits -= logits.amax(-1, keepdim=True)
        rows, targets = (upload(x, self.device) for x in (batch.rows, batch.targets))
        chosen = logits[rows, targets]
        losses = logits.exp_().sum(-1).log_()[rows] - chosen
        if self._unknown_id is None:
            return losses
        # Predicting the unknown token is not predicting the word, so an unknown
        # piece costs at least as much as a uniform guess.
        at_least_a_guess = losses.clamp(min=math.log(self._vocabulary))
        return torch.where(targets == self._unknown_id, at_least_a_guess, losses)

    def _batch_end(self, groups: Sequence[Sequence[Variant]], start: int) -> int:
        most_masks = self.batch_tokens * _LOGITS_PER_TOKEN // self._vocabulary
        length = len(groups[start][0].ids)
        pieces = masks = 0
        for end in range(start, len(groups)):
            variant = groups[end][0]
            pieces += len(variant.ids)
            masks += len(variant.masks)
            fits = pieces <= self.batch_tokens and masks <= most_masks
            matches = self.network.mixes_lengths or len(variant.ids) == length
            if end > start and not (fits and matches):
                return end
        return len(groups)

    def _shrink(self, failed: Sequence[Sequence[Variant]], error: RuntimeError) -> None:
        pieces = sum(len(group[0].ids) for group in failed)
        if len(failed) == 1:
            raise MemoryError(
                f"Device '{self.device}' has too little free memory for one input of "
                f"{pieces} pieces. Free some, lower the model's `window`, or set its "
                "`device` to 'cpu'."
            ) from error
        self.batch_tokens = pieces // 2


def mean_losses(
    passages: Iterable[Sequence[Sequence[Variant]]],
    run: Callable[[Sequence[Variant]], Floats],
) -> list[Scores]:
    """Average each phrase's losses over all its pieces, in all its windows.

    passages (Iterable): By passage, then by phrase, the variants.
    run (Callable): Gives each variant's summed loss.
    """
    passages = list(passages)
    variants = [v for phrases in passages for phrase in phrases for v in phrase]
    totals = iter(run(variants).tolist())
    return [
        [
            sum(islice(totals, len(phrase))) / sum(len(v.positions) for v in phrase)
            if phrase
            else None
            for phrase in phrases
        ]
        for phrases in passages
    ]
