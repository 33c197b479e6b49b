"""The base class of the classifiers: batching, gradients, the optimizer and saving."""

import logging
import multiprocessing
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ...encoders.batches import pad
from ...encoders.bert_weights import has_fast_path
from ...encoders.checkpoint import Checkpoint
from ...encoders.devices import (
    check_settings,
    enter_worker,
    explaining_memory,
    is_out_of_memory,
    resolve_device,
)
from ...encoders.packed_training import UnpaddedPass
from ...encoders.tokenizer import PieceTokenizer
from ...text.inputs import TextInput
from .tasks import get_task

logger = logging.getLogger(__name__)

T = TypeVar("T")

# Pieces in one forward pass. Gradients add up over passes, so this changes no result.
# Where a CPU must pad, small passes are faster.
_PASS_TOKENS = {"cpu": 640, "mps": 4096, "cuda": 8192}
_UNPADDED_TOKENS = 2048
_ADVICE = (
    "Free some, take a smaller encoder or `max_length`, or set the model's `device` to "
    "'cpu'. For a command, CUDA_VISIBLE_DEVICES= hides the GPU."
)


class Input(NamedTuple):
    """One tokenized sequence for the model.

    second (int): Where token type 1 begins; `len(ids)` if it does not.
    read (range): The places whose output is used.
    """

    ids: list[int]
    second: int
    read: range = range(1)


class Step(NamedTuple):
    """AdamW's settings for one step. A `clip` of 0 leaves the gradient as it is."""

    rate: float
    betas: tuple[float, float]
    epsilon: float
    weight_decay: float
    clip: float


class Classifier(ABC):
    """A pretrained model that gives an item one of several labels."""

    # Stored in a learner's `cfg`, so it must not change if a class is renamed.
    kind: str
    # Whether `learn` changes the word embeddings, which can be half of a small model.
    trains_words = True

    def __init__(
        self,
        name: str,
        revision: str | None,
        device: str,
        max_length: int,
        task: str,
        *,
        mixed_precision: bool = False,
    ) -> None:
        check_settings(device, "auto")
        self.name = name
        self.revision = revision
        self.device = device
        self.max_length = max_length
        self.task = get_task(task)
        self.labels: tuple[str, ...] = ()
        self._mixed_precision = mixed_precision
        self._optimizer: torch.optim.AdamW | None = None
        self._unstepped = 0
        self._pid = os.getpid()
        self._most_tokens = max(_PASS_TOKENS.values())
        self._pass_size = (0, 0)  # The items and pieces of the latest pass.
        self._is_announced = False

    @abstractmethod
    def _load(
        self, name: str, revision: str | None, labels: Sequence[str]
    ) -> Checkpoint: ...

    @abstractmethod
    def _prepare(self, labels: Sequence[str]) -> None:
        """Finish setting up, once the checkpoint and its tokenizer are loaded."""

    @abstractmethod
    def _inputs(self, item: TextInput) -> list[Input]:
        """Tokenize an item. Every item must give the same number of sequences."""

    @abstractmethod
    def _logits(
        self, batch: UnpaddedPass | dict[str, Tensor], inputs: Sequence[Input]
    ) -> Tensor:
        """Compute logits of shape [items, views, labels]. Each view is one prediction."""

    def initialize(self, labels: Sequence[str], folder: Path | None = None) -> None:
        """Start from the pretrained model or, given a folder, from what `save` wrote."""
        source = (self.name, self.revision) if folder is None else (str(folder), None)
        self.checkpoint = self._load(*source, labels)
        self._length = min(self.max_length, self.checkpoint.max_length)
        self.pieces = PieceTokenizer(self.checkpoint.tokenizer, self._length)
        self._prepare(labels)
        self.labels = tuple(labels)
        self._optimizer, self._unstepped = None, 0

    def save(self, folder: Path) -> None:
        self.checkpoint.save(folder)

    def predict(self, items: Sequence[TextInput]) -> list[list[float]]:
        """Predict each item's probability of each label."""
        return self._fitting_memory("predict", lambda: self._predict(items), True)

    def learn(
        self,
        items: Sequence[TextInput],
        gold: Sequence[Sequence[float]],
        dropout: float,
    ) -> float:
        """Accumulate the gradient of a batch, and return its summed cross-entropy."""
        # A failed pass leaves part of its gradient, so all since the last step is dropped.
        can_retry = not self._unstepped
        return self._fitting_memory(
            "train", lambda: self._learn(items, gold, dropout), can_retry
        )

    def step(self, step: Step) -> None:
        """Apply the mean gradient of the items since the last step."""
        if not self._unstepped:
            return
        parameters = list(self.checkpoint.model.parameters())
        if self._optimizer is None:
            matrices = [p for p in parameters if p.ndim > 1]
            vectors = [p for p in parameters if p.ndim <= 1]
            groups: Any = [
                {"params": matrices},
                {"params": vectors, "weight_decay": 0.0},
            ]
            self._optimizer = torch.optim.AdamW(groups, fused=True)
        for group in self._optimizer.param_groups:
            group.update(lr=step.rate, betas=step.betas, eps=step.epsilon)
        self._optimizer.param_groups[0]["weight_decay"] = step.weight_decay
        gradients = [p.grad for p in parameters if p.grad is not None]
        divisor = float(self._unstepped)
        if step.clip:
            norm = torch.nn.utils.get_total_norm(gradients).item()
            divisor = max(divisor, norm / step.clip)
        for gradient in gradients:
            gradient /= divisor
        with explaining_memory(f"train '{self.name}'", _ADVICE):
            self._optimizer.step()
        self._optimizer.zero_grad()
        self._unstepped = 0

    def _predict(self, items: Sequence[TextInput]) -> list[list[float]]:
        self._ready_model().eval()
        probabilities = np.zeros((len(items), len(self.labels)))
        with torch.no_grad():
            for indices, logits in self._passes(items, 0.0):
                probabilities[indices] = logits.softmax(-1).mean(1).cpu().numpy()
        return list(probabilities.tolist())

    def _learn(
        self,
        items: Sequence[TextInput],
        gold: Sequence[Sequence[float]],
        dropout: float,
    ) -> float:
        model = self._ready_model().train().requires_grad_(True)
        if not self._unstepped:
            model.zero_grad()
        model.get_input_embeddings().requires_grad_(self.trains_words)
        for module in model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = dropout
            elif hasattr(module, "dropout_prob"):  # Attention, in transformers 4.
                module.dropout_prob = dropout
        wanted = torch.tensor(gold, dtype=torch.float32, device=model.device)
        total = 0.0
        for indices, logits in self._passes(items, dropout):
            loss = -(logits.log_softmax(-1).mean(1) * wanted[indices]).sum()
            loss.backward()
            total += loss.item()
        self._unstepped += len(items)
        return total

    def _fitting_memory(self, work: str, run: Callable[[], T], can_retry: bool) -> T:
        """Run something, with passes of half the size each time that memory runs out."""
        with explaining_memory(f"{work} with '{self.name}'", _ADVICE):
            while True:
                self._pass_size = (0, 0)
                try:
                    return run()
                except RuntimeError as error:
                    count, pieces = self._pass_size
                    if not (is_out_of_memory(error) and can_retry and count > 1):
                        raise
                    self._most_tokens = pieces // 2

    def _ready_model(self) -> Any:
        device = resolve_device(self.device)
        if self._pid != os.getpid() and multiprocessing.parent_process():
            enter_worker(device)
            self._pid = os.getpid()
        if not self._is_announced:
            precision = "bfloat16" if self._mixed_precision else "float32"
            logger.info("The classifier runs on %s in %s.", device, precision)
            self._is_announced = True
        model: Any = self.checkpoint.model
        return model.to(device)

    def _passes(
        self, items: Sequence[TextInput], dropout: float
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Yield the indices of items of about one length, and their logits."""
        model = self.checkpoint.model
        is_unpadded = model.device.type == "cpu" and has_fast_path(model)
        inputs = [self._inputs(item) for item in items]
        sizes = [len(group) * max(len(x.ids) for x in group) for group in inputs]
        order = sorted(range(len(items)), key=lambda i: -sizes[i])
        usual = _UNPADDED_TOKENS if is_unpadded else _PASS_TOKENS[model.device.type]
        budget = min(usual, self._most_tokens)
        while order:
            if is_unpadded:
                totals = accumulate(sizes[i] for i in order[:budget])
                count = sum(total <= budget for total in totals)
            else:
                count = budget // sizes[order[0]]
            indices, order = order[: count or 1], order[count or 1 :]
            self._pass_size = len(indices), sum(sizes[i] for i in indices)
            some = [x for i in indices for x in inputs[i]]
            ids = np.concatenate([x.ids for x in some])
            types = np.concatenate([np.arange(len(x.ids)) >= x.second for x in some])
            types = types.astype(np.int64) * self.pieces.has_types
            lengths = np.array([len(x.ids) for x in some])
            pad_id = self.checkpoint.tokenizer.pad_token_id
            read = [x.read for x in some]
            # bfloat16 has float32's range, so the gradients need no scaling.
            with torch.autocast(
                model.device.type, torch.bfloat16, self._mixed_precision
            ):
                batch = (
                    UnpaddedPass(model, ids, types, lengths, read, dropout)
                    if is_unpadded
                    else pad(ids, types, lengths, pad_id, model.device)
                )
                logits = self._logits(batch, some)
            yield indices, logits.float()
