"""Score how badly a masked LM predicts a phrase: the paper's Equation 1.

All occurrences of the phrase in a window are masked together. With w_1 ... w_n the masked
word pieces, the phrase's variability is their mean negative log-likelihood, in nats:

    variability = -(1 / n) * sum_i log P(w_i | the masked text)
"""

import json
from collections.abc import Sequence
from functools import cached_property
from importlib.resources import files
from itertools import chain, compress
from pathlib import Path

import numpy as np
import torch

from ..backends import build_network
from ..batches import MaskedInput
from ..bert import has_fast_path
from ..checkpoint import Checkpoint, load_masked_lm
from .passages import Passage, PhraseScores
from .runner import Floats, PatchRunner, Runner, ScoreCache, mean_losses
from .scorer import Engine, Scorer
from .windows import PassageTokenizer, add_patches

# In int8, the threads share out a batch's windows, so each needs some of its own.
_INT8_TOKENS_PER_THREAD, _MOST_INT8_TOKENS = 2048, 16384


class MaskedLMScorer(Scorer[Checkpoint]):
    """Scores phrases by masking them. See `spacy-normnet.MaskedLMScorer.v1`."""

    kind = "MaskedLMScorer"

    def __init__(
        self,
        name: str,
        *,
        revision: str | None = None,
        device: str = "auto",
        precision: str = "auto",
        window: int = 512,
        batch_tokens: int | None = None,
        cache: str | None = None,
    ) -> None:
        super().__init__(name, device, precision, batch_tokens, cache)
        if window < 16:
            raise ValueError(
                f"window must be at least 16 word pieces, but it is {window}."
            )
        self.revision = revision
        self.window = window

    @property
    def shipped_threshold(self) -> float | None:
        """The threshold that the package lists for this model, if it lists one."""
        table = json.loads(files(__package__).joinpath("thresholds.json").read_bytes())
        for name, threshold in table["thresholds"].items():
            # The Hub also knows the older models without their organization.
            if self.name in (name, name.partition("/")[2]):
                return float(threshold)
        return None

    def _load(self, folder: Path | None) -> Checkpoint:
        if folder is None:
            return load_masked_lm(self.name, self.revision)
        return load_masked_lm(str(folder))

    def _save(self, weights: Checkpoint, folder: Path) -> None:
        weights.save(folder)

    def _start(self, weights: Checkpoint, device: torch.device) -> Engine:
        return MaskedLMEngine(self, device, self._choose_precision(weights, device))


class MaskedLMEngine:
    """Runs a masked LM on one device, through the score cache if there is one."""

    def __init__(
        self, scorer: MaskedLMScorer, device: torch.device, precision: str
    ) -> None:
        self._checkpoint = checkpoint = scorer.load()
        self._device = device
        self._speed = scorer.speed
        self._batch_tokens = scorer.batch_tokens
        if precision == "int8" and scorer.batch_tokens is None:
            wanted = _INT8_TOKENS_PER_THREAD * torch.get_num_threads()
            self._batch_tokens = min(wanted, _MOST_INT8_TOKENS)
        self._precision = precision
        window = min(scorer.window, checkpoint.max_length)
        self._pieces = PassageTokenizer(checkpoint.tokenizer, window)
        self._cache = None
        if scorer.cache is not None:
            model = f"{checkpoint.fingerprint()} {self._precision}"
            self._cache = ScoreCache(Path(scorer.cache).expanduser(), model)

    def __call__(
        self, passages: Sequence[Passage], threshold: float | None
    ) -> list[PhraseScores]:
        """Score each passage's phrases. Without a threshold, all scores are exact."""
        phrases, speed = self._pieces.phrases(passages), self._speed
        takes_patches = has_fast_path(self._checkpoint.model)
        if threshold is None or speed.context is None or not takes_patches:
            return mean_losses(phrases, self._totals)
        # Score by patches, and then redo exactly the phrases near the threshold.
        each = list(chain(*phrases))
        whole = list(chain(*each))
        patched = add_patches(whole, speed.context, speed.shortest)
        totals = self._totals(patched)
        scores = np.array(list(chain(*mean_losses(phrases, lambda _: totals))), float)
        excess = scores.repeat(list(map(len, each))) - threshold
        below, above = speed.redo
        near = np.flatnonzero((-below < excess) & (excess < above)).tolist()
        redone = [i for i in near if patched[i].patch is not None]
        totals[redone] = self._totals([whole[i] for i in redone])
        return mean_losses(phrases, lambda _: totals)

    def _totals(self, inputs: Sequence[MaskedInput]) -> Floats:
        """Return each input's summed loss, from the cache where it is known."""
        if self._cache is None:
            return self._run(inputs)
        return self._cache.get_or_compute(inputs, self._run)

    def _run(self, inputs: Sequence[MaskedInput]) -> Floats:
        """Compute each input's summed loss, with the runner for its kind."""
        totals = np.zeros(len(inputs))
        is_patch = np.array([x.patch is not None for x in inputs], bool)
        for runner, chosen in zip(self._runners, (~is_patch, is_patch), strict=True):
            totals[chosen] = runner(list(compress(inputs, chosen)))
        return totals

    @cached_property
    def _runners(self) -> list[Runner]:
        """The runners for whole windows and for patches, built at the first cache miss."""
        network = build_network(self._checkpoint, self._device, self._precision)
        return [
            kind(self._checkpoint, network, self._device, self._batch_tokens)
            for kind in (Runner, PatchRunner)
        ]
