import pytest
import torch

from spacy_normnet.encoders.devices import resolve_device, resolve_precision
from spacy_normnet.scoring.masked_lm import MaskedLMScorer

from ..scoring.passages import PASSAGES


def pretend(monkeypatch, *, cuda=0, mps=False):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)


@pytest.mark.parametrize(
    ("machine", "device", "precision"),
    [
        ({}, "cpu", "float32"),
        ({"cuda": 1}, "cuda", "float16"),
        ({"mps": True}, "mps", "float16"),
    ],
)
def test_auto_takes_a_gpu_in_half_precision(monkeypatch, machine, device, precision):
    pretend(monkeypatch, **machine)
    assert resolve_device("auto") == torch.device(device)
    assert resolve_precision("auto", torch.device(device)) == precision


@pytest.mark.parametrize(("name", "count"), [("cuda", 0), ("cuda:1", 1), ("mps", 1)])
def test_a_missing_device_is_named(monkeypatch, name, count):
    pretend(monkeypatch, cuda=count)
    with pytest.raises(ValueError, match=f"Device '{name}' is not available"):
        resolve_device(name)


def test_cuda_after_a_fork_says_what_to_do(monkeypatch, tiny):
    def refuse():
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")

    scorer = MaskedLMScorer(tiny("bert"))
    pretend(monkeypatch, cuda=1)
    monkeypatch.setattr(torch.cuda, "init", refuse)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(RuntimeError, match="n_process=1"):
        scorer.score(PASSAGES)
