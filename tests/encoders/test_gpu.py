"""The GPU path: what the CPU can check of it, and the rest where there is a GPU."""

from itertools import pairwise

import pytest
import torch

from benchmarks import gpu
from spacy_normnet.encoders import attention, packed

from ..conftest import ROOT, run_python
from ..scoring.passages import PASSAGES, flat, scorer
from ..tiny import FAST

SMALL = {
    "vocab_size": 500,
    "hidden_size": 64,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "intermediate_size": 128,
}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
needs_mps = pytest.mark.skipif(
    not torch.backends.mps.is_available(), reason="needs MPS"
)


def plain_varlen(query, key, value, query_bounds, key_bounds, most_queries, most_keys):
    """The contract of torch's CUDA-only kernel, in plain operations."""
    assert query_bounds.dtype == key_bounds.dtype == torch.int32
    assert (query_bounds.diff().max(), key_bounds.diff().max()) == (
        most_queries,
        most_keys,
    )
    assert query.stride(-1) == key.stride(-1) == value.stride(-1) == 1
    parts = []
    for (a, b), (c, d) in zip(
        pairwise(query_bounds), pairwise(key_bounds), strict=True
    ):
        fit = torch.einsum("qhw,khw->hqk", query[a:b], key[c:d]) / key.shape[2] ** 0.5
        parts.append(torch.einsum("hqk,khw->qhw", fit.softmax(-1), value[c:d]))
    return torch.cat(parts)


def test_variable_length_attention_gets_the_right_bounds(tiny, monkeypatch):
    expected = flat(scorer(tiny("bert")).score(PASSAGES))
    monkeypatch.setattr(attention, "varlen_attn", plain_varlen)
    monkeypatch.setattr(
        packed, "choose_attention", lambda *_: attention.VarlenAttention
    )
    assert flat(scorer(tiny("bert")).score(PASSAGES)) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("kind", [attention.RunAttention, attention.VarlenAttention])
def test_no_value_is_read_back_inside_a_batch(monkeypatch, kind):
    """The meta device holds no values, so whatever would wait for a GPU fails there."""
    monkeypatch.setattr(packed, "choose_attention", lambda *_: kind)
    checkpoint, meta = gpu.random_bert(**SMALL), torch.device("meta")
    run = gpu.Runner(
        checkpoint, gpu.build_network(checkpoint, meta, "float16"), meta, 512
    )
    variants = gpu.random_variants(5, 500)
    losses = run.losses([[variant] for variant in variants])
    assert losses.shape == (sum(len(variant.positions) for variant in variants),)
    assert losses.dtype == torch.float32


def test_the_benchmark_notices_wrong_attention(monkeypatch):
    def wrong_checks():
        targets = gpu.run(gpu.random_bert(**SMALL), torch.device("cpu"), "float16", 20)
        return set(targets.missed) - {"Speed ratio"}

    assert not wrong_checks()
    attend = attention._attend
    monkeypatch.setattr(attention, "_attend", lambda q, k, v: attend(q, k, v.flip(1)))
    assert wrong_checks()


@pytest.mark.slow
def test_the_benchmark_needs_no_spacy():
    script = (
        "import sys; sys.modules.update(spacy=None, thinc=None); "
        "import benchmarks.gpu; benchmarks.gpu.main()"
    )
    assert "--sentences" in run_python("-c", script, "--help", cwd=ROOT)


@pytest.mark.parametrize(
    "device",
    [pytest.param("cuda", marks=needs_cuda), pytest.param("mps", marks=needs_mps)],
)
@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-3), ("auto", 0.05)])
@pytest.mark.parametrize("kind", [*FAST, "modernbert"])
def test_a_gpu_gives_the_scores_of_the_cpu(tiny, kind, precision, error, device):
    scores = scorer(tiny(kind), device=device, precision=precision).score(PASSAGES)
    assert flat(scores) == pytest.approx(
        flat(scorer(tiny(kind)).score(PASSAGES)), abs=error
    )


@needs_cuda
@pytest.mark.parametrize("precision", gpu.HALF_PRECISIONS)
def test_bert_base_on_cuda_is_right_and_never_waits(precision):
    targets = gpu.run(gpu.random_bert(), torch.device("cuda"), precision, 300)
    assert set(targets.missed) <= {"Speed ratio"}
