"""The traps of shared training are silent: every loss looks normal."""

import numpy as np
import pytest
import torch
from thinc.api import Adam, fix_random_seed
from transformers import AutoModel, AutoTokenizer

from spacy_normnet.models.passes import skipping_padding

from .conftest import HEADS, mix


def parameters(nlp, name):
    pipe = nlp.get_pipe(name)
    if name == "encoder":
        return torch.cat(
            [x.detach().flatten() for x in pipe.network.parameters()]
        ).numpy()
    if name == "words":
        return torch.cat(
            [x.detach().flatten() for x in pipe._inner._own_parameters().values()]
        ).numpy()
    nodes = pipe.model.walk()
    return np.concatenate(
        [x.get_param(key).ravel() for x in nodes for key in x.param_names]
    )


def encoder_gradient(nlp, examples):
    encoder = nlp.get_pipe("encoder")
    encoder.network.zero_grad()
    fix_random_seed(0)
    nlp.update(examples, sgd=False)
    encoder._send_back()
    layer = encoder.network.encoder.layer[0].attention.self.query
    return torch.zeros(()) if layer.weight.grad is None else layer.weight.grad.clone()


def step(nlp, examples, optimizer):
    """As `spacy train` does."""
    nlp.update(examples, sgd=False)
    for _, component in nlp.pipeline:
        component.finish_update(optimizer)


@pytest.fixture(scope="module")
def warm(make_model):
    """Output layers start at zero, and pass no gradient until their first step."""
    nlp, optimizer = make_model(), Adam(0.001)
    for _ in range(2):
        step(nlp, mix(nlp, HEADS), optimizer)
    return nlp, optimizer


@pytest.mark.parametrize("task", HEADS)
def test_a_task_alone_reaches_the_encoder_and_no_other_head(warm, task):
    nlp, optimizer = warm
    assert encoder_gradient(nlp, mix(nlp, [task])).abs().sum() > 0
    before = {name: parameters(nlp, name) for name in nlp.pipe_names}
    step(nlp, mix(nlp, [task]), optimizer)
    moved = {
        x for x in nlp.pipe_names if not np.array_equal(before[x], parameters(nlp, x))
    }
    assert moved == {"encoder", task}


@pytest.mark.parametrize("task", ["mood", "people", "words"])
def test_the_loss_weight_scales_the_encoders_gradient(warm, task):
    nlp, _ = warm
    plain, tripled, none = (
        encoder_gradient(
            nlp, sorted(mix(nlp, [task], weights={task: x}), key=lambda eg: eg.text)
        )
        for x in (1.0, 3.0, 0.0)
    )
    torch.testing.assert_close(tripled, 3 * plain, rtol=1e-3, atol=1e-6)
    assert none.abs().sum() == 0 < plain.abs().sum()


def test_in_a_mixed_batch_the_gradients_add_up(warm, monkeypatch):
    nlp, _ = warm
    for module in nlp.get_pipe("encoder").network.modules():
        if isinstance(module, torch.nn.Dropout):
            monkeypatch.setattr(module, "p", 0.0)
    tasks = ["mood", "labels", "rating"]
    apart = sum(encoder_gradient(nlp, mix(nlp, [task])) for task in tasks)
    torch.testing.assert_close(
        encoder_gradient(nlp, mix(nlp, tasks)), apart, rtol=1e-3, atol=1e-6
    )


@pytest.mark.parametrize("cats", [{}, {"a": 0, "b": 0}])
def test_an_example_without_gold_teaches_nothing(warm, cats):
    nlp, _ = warm
    examples = mix(nlp, ["mood"])
    for example in examples:
        example.reference.cats = cats
    assert encoder_gradient(nlp, examples).abs().sum() == 0


def test_the_masked_lm_is_tied_to_the_encoder(warm):
    nlp, _ = warm
    whole, network = (
        nlp.get_pipe("words")._inner._whole,
        nlp.get_pipe("encoder").network,
    )
    assert whole.base_model is network
    assert whole.get_output_embeddings().weight is network.get_input_embeddings().weight


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_skipping_the_padding_changes_no_state_and_no_gradient(tiny, family):
    network = AutoModel.from_pretrained(tiny(family))
    tokenizer = AutoTokenizer.from_pretrained(tiny(family))
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    texts = ["the soup", "we had the soup in a bar", "it", "the soup"]
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    is_real = inputs["attention_mask"].bool()

    def run():
        network.zero_grad()
        states = network(**inputs).last_hidden_state
        real = states[is_real]
        (
            real * torch.linspace(-1, 1, real.numel()).sin().view_as(real)
        ).sum().backward()
        return states, [x.grad for x in network.parameters() if x.grad is not None]

    with skipping_padding(network, tokenizer):
        states, gradients = run()
    expected, expected_gradients = run()
    assert not states[~is_real].any()
    assert expected[~is_real].any()
    torch.testing.assert_close(states[is_real], expected[is_real], atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(gradients, expected_gradients, atol=1e-4, rtol=1e-3)
