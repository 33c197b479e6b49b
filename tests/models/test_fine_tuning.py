from itertools import repeat

import pytest
import torch

from spacy_normnet.models.devices import PieceBudget
from spacy_normnet.models.fine_tuning import fine_tune
from spacy_normnet.models.passes import add_gradient
from spacy_normnet.models.sentence_settings import POOLINGS
from spacy_normnet.models.sentences import pool


def test_the_rate_rises_and_falls_and_the_model_is_left_frozen():
    model, seen = torch.nn.Linear(1, 1), []
    state = torch.random.get_rng_state()

    def backward(batch):
        seen.append(model.bias.item())
        torch.rand(1)
        model.bias.sum().backward()

    fine_tune(model, repeat(None), backward, steps=6, rate=1.0, warmup=1 / 3)
    # Under a constant gradient, Adam moves a weight by exactly the rate.
    rates = -torch.tensor([*seen, model.bias.item()]).diff()
    assert rates.tolist() == pytest.approx([0, 0.5, 1, 0.75, 0.5, 0.25], abs=1e-5)
    assert not any([model.training, model.bias.requires_grad, model.bias.grad])
    assert torch.equal(torch.random.get_rng_state(), state)


def test_a_gradient_that_fails_halfway_leaves_nothing_behind():
    model = torch.nn.Sequential(torch.nn.Linear(1, 1), torch.nn.Linear(1, 1))
    for _ in range(2):
        add_gradient(model, model(torch.ones(1)).sum())
    hidden = model[0](torch.ones(1))
    hidden.register_hook(lambda gradient: gradient.view(2))
    with pytest.raises(RuntimeError):
        add_gradient(model, model[1](hidden).sum())
    assert model[1].bias.grad == 2


def test_the_budget_is_halved_until_a_batch_fits():
    sizes = [5, 4, 3, 2, 1, 1]

    def work(part):
        if sum(sizes[part]) > 6:
            raise torch.OutOfMemoryError
        return sizes[part]

    budget = PieceBudget(100)
    assert budget.run(work, sizes) == [[5], [4], [3], [2, 1], [1]]
    assert PieceBudget(6).run(work, sizes, lambda a, b: b != 5)[-2:] == [[3, 2, 1], [1]]
    sizes[0] = 7
    with pytest.raises(torch.OutOfMemoryError):
        budget.run(work, sizes)


def test_each_pooling():
    states = torch.tensor([[3.0], [9.0], [0.0], [5.0]])
    found = {x: pool(states, [3, 1], x).flatten().tolist() for x in POOLINGS}
    first = {"cls": 3, "max": 9, "mean": 4, "weightedmean": 3.5, "lasttoken": 0}
    assert found == {x: pytest.approx([y, 5]) for x, y in first.items()}
