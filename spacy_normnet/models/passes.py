"""The differentiable forward pass of a classifier, and its loss.

`UnpaddedPass` and `PaddedPass` offer the same outputs: the first for BERT-like models on a
CPU, and the second for all other cases. `Passes` chooses between them, and batches.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, relu
from transformers.modeling_outputs import BaseModelOutput

from .backends import logits_at, pad, padded_states
from .batches import Batch, MaskedInput, pack
from .bert import PackedEncoder, has_fast_path, read_head
from .checkpoint import Checkpoint
from .devices import PieceBudget, upload

# Pieces in one forward pass. Gradients add up over passes, so this changes no result.
# Where a CPU must pad, small passes are faster.
_PASS_PIECES = {"cpu": 640, "mps": 4096, "cuda": 8192}
_UNPADDED_PIECES = 1536
# Under mixed precision, a head's products are too small to repay the conversion.
_in_float32 = torch.autocast("cpu", enabled=False)


def add_gradient(model: nn.Module, loss: Tensor) -> None:
    """Add a loss's gradient to the model's.

    If the backward pass fails, nothing is added, so the batch can be retried in parts.
    """
    parameters = list(model.parameters())
    earlier = [p.grad for p in parameters]
    model.zero_grad()
    try:
        torch.autograd.backward(loss)
    except RuntimeError:
        model.zero_grad()
        raise
    finally:
        for parameter, old in zip(parameters, earlier, strict=True):
            if old is not None:
                new = parameter.grad
                parameter.grad = old if new is None else old.add_(new)


class PaddedPass:
    """One differentiable forward pass of any model, through transformers' own code."""

    def __init__(self, model: Any, batch: Batch, pad_id: int | None) -> None:
        self._model, self.batch, self._pad_id = model, batch, pad_id

    @property
    def states(self) -> Tensor:
        """The masked pieces' last hidden states, of shape [masks, width]."""
        base = self._model.base_model
        encoder = base.encoder if base.config.is_encoder_decoder else base
        return padded_states(encoder, self._pad_id, self.batch)

    def word_logits(self) -> Tensor:
        """Run a masked LM, for logits of shape [masks, vocabulary]."""
        model, batch = self._model, self.batch
        inputs = pad(batch, self._pad_id, model.device)
        return logits_at(model, inputs, upload(batch.padded_places, model.device))

    def class_logits(self) -> Tensor:
        """Run a classifier, for logits of shape [sequences, labels]."""
        inputs = pad(self.batch, self._pad_id, self._model.device)
        return cast(Tensor, self._model(**inputs).logits)


class UnpaddedPass:
    """The same for a BERT-like model on a CPU, where it is faster.

    It pads nothing, and runs the last layer only for the batch's masked pieces. The
    weights are the transformers model's own, so the gradients arrive there.
    """

    def __init__(self, model: Any, batch: Batch, dropout: float) -> None:
        self._model, self.batch = model, batch
        self.states = PackedEncoder.for_training(model, dropout)(batch)

    @_in_float32
    def word_logits(self) -> Tensor:
        """Apply the masked-LM head, for logits of shape [masks, vocabulary]."""
        return read_head(self._model, lambda tensor: tensor).logits(self.states)

    @_in_float32
    def class_logits(self) -> Tensor:
        """Apply the classification head to each sequence's first piece: [masks, labels]."""
        model, states = self._model, self.states.unsqueeze(1)
        if model.config.model_type == "bert":
            states = model.dropout(model.bert.pooler(states))
        elif model.config.model_type == "distilbert":
            states = model.dropout(relu(model.pre_classifier(self.states)))
        return cast(Tensor, model.classifier(states))


Pass = PaddedPass | UnpaddedPass
# Maps a pass, and the indices of its items, to logits of shape [items, views, labels].
ReadLogits = Callable[[Pass, list[int]], Tensor]


class Passes:
    """Runs a classifier's items through its model, in as many passes as memory needs.

    An item is a group of sequences, which share a pass. A view is one reading of an item,
    such as one order of a pair, and gives logits of its own.

    checkpoint (Checkpoint): With its model on the device to use.
    mixed_precision (bool): Multiply in bfloat16.
    """

    def __init__(self, checkpoint: Checkpoint, mixed_precision: bool) -> None:
        self._checkpoint, self._mixed_precision = checkpoint, mixed_precision
        device = checkpoint.model.device
        self._is_unpadded = device.type == "cpu" and has_fast_path(checkpoint.model)
        usual = _UNPADDED_PIECES if self._is_unpadded else _PASS_PIECES[device.type]
        self.budget = PieceBudget(usual)

    def run(
        self,
        items: Sequence[Sequence[MaskedInput]],
        read: ReadLogits,
        use: Callable[[list[int], Tensor], None],
        dropout: float = 0.0,
    ) -> None:
        """Call `use` with the indices and the logits of each pass's items."""
        model, tokenizer = self._checkpoint.model, self._checkpoint.tokenizer
        sizes = [len(group) * max(len(x.ids) for x in group) for group in items]
        order = sorted(range(len(items)), key=lambda i: -sizes[i])
        sizes.sort(reverse=True)

        def run_pass(part: slice) -> None:
            batch = pack([[x] for i in order[part] for x in items[i]], None)
            # bfloat16 has float32's range, so the gradients need no scaling.
            with torch.autocast(
                model.device.type, torch.bfloat16, self._mixed_precision
            ):
                forward = (
                    UnpaddedPass(model, batch, dropout)
                    if self._is_unpadded
                    else PaddedPass(model, batch, tokenizer.pad_token_id)
                )
                logits = read(forward, order[part])
            use(order[part], logits.float())

        def fits_padded(first: int, last: int) -> bool:
            if tokenizer.padding_side == "left":
                return sizes[first] == sizes[last]  # Its head reads the last place.
            padded = (last + 1 - first) * sizes[first]
            return self._is_unpadded or padded <= self.budget.pieces

        self.budget.run(run_pass, sizes, fits_padded)

    def learn(
        self,
        items: Sequence[Sequence[MaskedInput]],
        read: ReadLogits,
        gold: ArrayLike,
        weights: ArrayLike = 1.0,
        *,
        multi_label: bool,
        consistency: float = 0.0,
        dropout: float = 0.0,
    ) -> float:
        """Add the gradient of the items' summed loss to the model's, and return that loss.

        With gold probabilities y and predicted ones p, an item's loss is the weighted
        cross-entropy -sum(y log p), as a mean over its views. With `multi_label`, each p
        is a sigmoid, and it is -sum(y log p + (1 - y) log(1 - p)).

        gold, weights (ArrayLike): [items, labels] NaN in `gold` is for unknown.
        consistency (float): The weight of a second loss, which makes the first half of the
            views agree with the second half: their symmetric Kullback-Leibler divergence.
        """
        model, wanted = self._checkpoint.model, np.asarray(gold, dtype=float)
        # The weights of log(p) and of log(1 - p). Both are 0 where a label is unknown.
        yes, no = (
            upload(np.nan_to_num(x * weights).astype(np.float32), model.device)
            for x in (wanted, 1 - wanted)
        )
        losses = []

        def add_loss(indices: list[int], logits: Tensor) -> None:
            rows = upload(np.array(indices), model.device)
            logs = logsigmoid(logits) if multi_label else logits.log_softmax(-1)
            loss = -(logs.mean(1) * yes[rows]).sum()
            if multi_label:
                loss -= (logsigmoid(-logits).mean(1) * no[rows]).sum()
            if consistency:
                # KL(p, q) + KL(q, p) is the change in p times the change in its logits.
                change, moved = (
                    torch.sub(*x.chunk(2, 1)) for x in (logs.exp(), logits)
                )
                loss += consistency * (change * moved).mean(1).sum() / 2
            add_gradient(model, loss)
            losses.append(loss.detach())

        self.run(items, read, add_loss, dropout)
        return float(torch.stack(losses).sum())


@contextmanager
def skipping_padding(network: Any, tokenizer: Any) -> Iterator[None]:
    """Run a BERT-like network on a CPU through `UnpaddedPass` within this block.

    It still takes and returns padded tensors. Any other network is left as it is.
    """
    rates = {x.p for x in network.modules() if isinstance(x, torch.nn.Dropout)}
    is_fast = network.device.type == "cpu" and has_fast_path(network)
    if not (is_fast and tokenizer.padding_side == "right" and len(rates) == 1):
        yield
        return
    network.forward = partial(_forward, network, rates.pop())
    try:
        yield
    finally:
        del network.forward


def _forward(
    network: Any,
    dropout: float,
    input_ids: Tensor,
    attention_mask: Tensor,
    token_type_ids: Tensor | None = None,
) -> BaseModelOutput:
    """Map padded [sequences, length] inputs to states [sequences, length, width]."""
    # Sequences of one length attend together if they are neighbours.
    lengths, order = attention_mask.long().sum(1).sort(stable=True)
    rows, columns = attention_mask[order].nonzero(as_tuple=True)
    places = (order[rows], columns)
    types = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
    ids, sizes, every = input_ids[places].numpy(), lengths.numpy(), np.arange(len(rows))
    positions = every - (sizes.cumsum() - sizes).repeat(sizes)
    batch = Batch(
        ids, types[places].numpy(), positions, sizes, sizes, every, every, ids
    )
    states = UnpaddedPass(network, batch, dropout).states
    padded: Any = states.new_zeros(*input_ids.shape, states.shape[1])
    return BaseModelOutput(padded.index_put(places, states))
