import os

import numpy as np
import pytest
import torch

from spacy_normnet.base.inputs import TextInput
from spacy_normnet.models import attention
from spacy_normnet.models.devices import resolve_device, resolve_precision
from spacy_normnet.models.scoring.masked_lm import MaskedLMScorer
from spacy_normnet.models.sentence_tuning import tune_encoder
from spacy_normnet.models.sentences import SentenceEncoder
from spacy_normnet.textcat.plm_tuning import HeadClassifier

from .passages import PASSAGES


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


def test_a_card_with_an_old_driver_is_not_available(monkeypatch):
    pretend(monkeypatch)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(ValueError, match="Device 'cuda' is not available"):
        resolve_device("cuda")


def test_training_on_the_cpu_does_not_start_cuda(monkeypatch, tiny):
    def refuse(*_):
        raise RuntimeError("The NVIDIA driver on your system is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", refuse)
    encoder = SentenceEncoder.for_tuning(tiny("bert"), "cpu")
    texts, head = [f"soup {i}" for i in range(40)], (np.eye(32, 2), np.zeros(2))

    def train(seed):
        gold, options = np.eye(2).repeat(20, 0), {"steps": 2, "max_length": 9}
        rows = [[x] for x in texts], head, gold, np.ones((40, 1))
        tuned = tune_encoder(encoder, *rows, multi_label=False, seed=seed, **options)
        return tuned.embed(texts).tolist()

    assert train(0) == train(0) != train(1)


def test_attention_is_not_left_to_cudnn(monkeypatch, tiny):
    attend, seen = attention.scaled_dot_product_attention, set()

    def spy(*arguments):
        seen.add(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", spy)
    MaskedLMScorer(tiny("bert"), device="cpu").score(PASSAGES)
    assert seen == {False}
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_a_plain_fork_gets_one_thread(monkeypatch, tiny):
    """Servers such as gunicorn fork without multiprocessing."""
    encoder, counts = SentenceEncoder.from_pretrained(tiny("bert"), "cpu"), []
    classifier = HeadClassifier(tiny("bert"), device="cpu")
    classifier.initialize(["a", "b"])
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    for pid, expected in ((os.getpid(), []), (-1, [1, 1]), (-1, [1, 1])):
        monkeypatch.setattr("os.getpid", lambda pid=pid: pid)
        encoder.embed(["soup"])
        classifier.predict([TextInput("soup")])
        assert counts == expected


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
