"""Fine-tune a torch model: the training loop and its optimizer.

`fine_tune` is the whole loop. Under `spacy train`, spaCy owns the loop, and a component
calls `ClippedAdamW` itself. `passes.py` computes the gradients.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import torch
from torch import nn

from ..base.progress import progress
from .devices import seeded

B = TypeVar("B")


class Step(NamedTuple):
    """AdamW's settings for one step. A `clip` of 0 leaves the gradient as it is."""

    rate: float
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    weight_decay: float = 0.01
    clip: float = 1.0


class ClippedAdamW:
    """AdamW with gradient clipping, which takes its settings anew at each step.

    Weight decay applies to matrices, and not to biases or layer norms.
    """

    def __init__(self, model: nn.Module) -> None:
        self._parameters = list(model.parameters())
        groups: Any = [
            {"params": [p for p in self._parameters if p.ndim > 1]},
            {"params": [p for p in self._parameters if p.ndim <= 1], "weight_decay": 0},
        ]
        self._adamw = torch.optim.AdamW(groups, fused=True)

    def step(self, step: Step, count: int = 1) -> None:
        """Apply the gradient, which is a sum over `count` items, and clear it."""
        for group in self._adamw.param_groups:
            group.update(lr=step.rate, betas=step.betas, eps=step.epsilon)
        self._adamw.param_groups[0]["weight_decay"] = step.weight_decay
        gradients = [p.grad for p in self._parameters if p.grad is not None]
        divisor = float(count)
        if step.clip:
            norm = nn.utils.get_total_norm(gradients).item()
            divisor = max(divisor, norm / step.clip)
        for gradient in gradients:
            gradient /= divisor
        self._adamw.step()
        self._adamw.zero_grad()


def fine_tune(
    model: nn.Module,
    batches: Iterable[B],
    backward: Callable[[B], object],
    *,
    steps: int,
    rate: float,
    warmup: float = 0.1,
    seed: int = 0,
    title: str = "Training",
) -> None:
    """Train the weights that require a gradient, and leave the model frozen.

    model (nn.Module): On its device, and in training mode if it is to have dropout.
    batches (Iterable): One is taken for each step.
    backward (Callable): Computes the gradient of a batch's mean loss.
    rate (float): The peak learning rate. The rate rises linearly over the fraction
        `warmup` of the steps, and then falls linearly to zero.
    seed (int): Seeds dropout. torch's own random state is left as it was.
    title (str): The label of the progress bar.
    """
    optimizer, rising = ClippedAdamW(model), round(warmup * steps)
    device = next(model.parameters()).device
    try:
        with seeded(seed, device), progress(steps, title, "steps") as bar:
            for i, batch in enumerate(islice(batches, steps)):
                backward(batch)
                fraction = i / rising if i < rising else (steps - i) / (steps - rising)
                optimizer.step(Step(rate * fraction))
                bar.update()
    finally:
        model.eval().requires_grad_(False).zero_grad()
