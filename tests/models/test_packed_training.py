import pytest
import torch

from spacy_normnet.base.inputs import TextInput
from spacy_normnet.models import passes as module
from spacy_normnet.models.attention import drop

from ..textcat.test_models import head, prompt
from ..tiny import FAST, TEXTS

ITEMS = [
    TextInput(a, b) for a, b in zip(TEXTS, [*TEXTS[1:], TEXTS[0]], strict=True)
] * 2


def gradients(classifier, dropout=0.0):
    model = classifier.checkpoint.model
    model.zero_grad()
    classifier.learn(ITEMS, [[1.0, 0.0]] * len(ITEMS), dropout)
    return torch.cat(
        [p.grad.flatten() for p in model.parameters() if p.grad is not None]
    )


def outputs(name, learner, **options):
    torch.manual_seed(0)  # A head starts at random.
    classifier = (
        head(name, "paraphrase", mean_pooling=learner == "mean", **options)
        if learner != "prompt"
        else prompt(
            name,
            task="inference",
            template="{text} {mask} {pair}",
            labels=("ok", "very slow"),
            **options,
        )
    )
    return torch.tensor(classifier.predict(ITEMS)), gradients(classifier)


@pytest.mark.parametrize("kind", FAST)
@pytest.mark.parametrize("learner", ["prompt", "head", "mean"])
def test_it_equals_transformers_own_pass(tiny, kind, learner, monkeypatch):
    found = outputs(tiny(kind), learner)
    monkeypatch.setattr(module, "has_fast_path", lambda model: False)
    expected = outputs(tiny(kind), learner)
    assert expected[1].abs().max() > 0.01
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("is_unpadded", [True, False])
@pytest.mark.parametrize("learner", ["prompt", "head", "mean"])
def test_mixed_precision_is_near_float32(tiny, learner, is_unpadded, monkeypatch):
    monkeypatch.setattr(module, "has_fast_path", lambda model: is_unpadded)
    name = tiny("bert")
    found = outputs(name, learner, mixed_precision=True)
    for rough, exact in zip(found, outputs(name, learner), strict=True):
        assert rough.dtype == torch.float32
        assert 0 < (rough - exact).norm() < 0.1 * exact.norm()


def test_dropout_has_its_rate_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = drop(torch.ones(301, 333), 0.2)
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.005)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
