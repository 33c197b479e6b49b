"""Run masked inputs through a network, in batches that fit the device."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..encoders.batches import (
    Batch,
    Variant,
    group_identical,
    group_windows,
    pack,
    pack_patches,
)
from ..encoders.budget import PieceBudget
from ..encoders.build import Network
from ..encoders.checkpoint import Checkpoint
from ..encoders.devices import upload
from .types import Scores

Floats = NDArray[np.float64]

# Pieces in a batch: enough to fill the matrix units, few enough for the CPU's cache.
_BATCH_TOKENS = {"cpu": 2048, "mps": 8192, "cuda": 65536}
# A batch may hold this many logits for each piece of its budget.
_LOGITS_PER_TOKEN = 8192
# A window with more patches, as from overlapping spans, is run again for the rest.
_MOST_PATCHES = 160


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
        self.budget = PieceBudget(batch_tokens or _BATCH_TOKENS[device.type])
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
        sizes, masks = np.array(list(map(self.measure, groups))).T
        before = np.append(0, masks.cumsum())

        def joins(first: int, last: int) -> bool:
            logits = (before[last + 1] - before[first]) * self._vocabulary
            fits = logits <= self.budget.pieces * _LOGITS_PER_TOKEN
            return bool(
                fits and (self.network.mixes_lengths or sizes[first] == sizes[last])
            )

        # Nothing in this loop waits for a GPU, so it computes one batch while the
        # next is packed. The losses come back in one copy at the end.
        parts = self.budget.run(lambda x: self.losses(groups[x]), sizes.tolist(), joins)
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

    def measure(self, group: Sequence[Variant]) -> tuple[int, int]:
        """Count the pieces and the masks of a group's input."""
        return len(group[0].ids), len(group[0].positions)

    def pack(self, groups: Sequence[Sequence[Variant]]) -> Batch:
        return pack(groups, self._mask_id)

    def losses(self, groups: Sequence[Sequence[Variant]]) -> Tensor:
        """Compute the loss of each target piece in float32, whatever the network's dtype."""
        batch = self.pack(groups)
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


class PatchRunner(Runner):
    """Runs variants that have patches: one input serves all the phrases of a window."""

    def group(self, variants: Sequence[Variant]) -> list[list[int]]:
        return [
            window[start : start + _MOST_PATCHES]
            for window in group_windows(variants)
            for start in range(0, len(window), _MOST_PATCHES)
        ]

    def measure(self, group: Sequence[Variant]) -> tuple[int, int]:
        patches = sum(len(x.patch) for x in group if x.patch is not None)
        return len(group[0].ids) + patches, sum(len(x.positions) for x in group)

    def pack(self, groups: Sequence[Sequence[Variant]]) -> Batch:
        return pack_patches(groups, self._mask_id)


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
