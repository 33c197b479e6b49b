"""The scorer's CUDA kernel and its benchmark: what the CPU can check, and the rest on a GPU.

`tests/device` runs all other GPU code on a simulated device.
"""

from itertools import pairwise

import pytest
import torch

from benchmarks import gpu
from spacy_normnet.models import attention
from spacy_normnet.models import bert as packed

from ..conftest import ROOT, run_python
from ..tiny import FAST
from .passages import PASSAGES, flat, scorer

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
    monkeypatch.setattr(attention, "find_varlen_kernel", lambda: plain_varlen)
    monkeypatch.setattr(
        packed, "choose_attention", lambda *_: attention.VarlenAttention
    )
    assert flat(scorer(tiny("bert")).score(PASSAGES)) == pytest.approx(
        expected, abs=1e-4
    )


def wrong_when_long(query, *arguments):
    output = plain_varlen(query, *arguments)
    return output.flip(0) if arguments[-2] > 128 else output


def broken(*arguments):
    raise RuntimeError("No execution plans support the graph")


@pytest.mark.parametrize(
    ("kernel", "warning"),
    [
        (plain_varlen, None),
        (wrong_when_long, "differs from plain attention"),
        (lambda query, *_: query * torch.nan, "differs from plain attention"),
        (broken, "No execution plans"),
    ],
)
def test_fast_attention_is_checked_once_before_it_is_used(
    tiny, monkeypatch, recwarn, request, kernel, warning
):
    expected = flat(scorer(tiny("bert")).score(PASSAGES))
    monkeypatch.setattr(attention, "_has_varlen", lambda *_: True)
    monkeypatch.setattr(attention, "find_varlen_kernel", lambda: kernel)
    attention.choose_attention.cache_clear()
    request.addfinalizer(attention.choose_attention.cache_clear)
    recwarn.clear()
    for _ in range(2):
        scores = flat(scorer(tiny("bert")).score(PASSAGES))
        assert scores == pytest.approx(expected, abs=1e-4)
    chosen = attention.choose_attention(torch.device("cpu"), torch.float32, 4, 8)
    assert (chosen is attention.VarlenAttention) == (warning is None)
    ours = [str(x.message) for x in recwarn if "fast attention" in str(x.message)]
    assert [warning in x for x in ours] == ([True] if warning else [])


def test_variable_length_attention_reads_no_value_back(monkeypatch):
    """The meta device holds no values, so whatever would wait for a GPU fails there."""
    if not attention.find_varlen_kernel():
        pytest.skip("needs torch 2.10")
    monkeypatch.setattr(
        packed, "choose_attention", lambda *_: attention.VarlenAttention
    )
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


def test_the_benchmark_times_new_inputs_in_each_round(monkeypatch):
    shapes = []

    def note(runner, variants):
        shapes.append(tuple(len(variant.ids) for variant in variants))
        return call(runner, variants)

    call = gpu.Runner.__call__
    monkeypatch.setattr(gpu.Runner, "__call__", note)
    gpu.run(gpu.random_bert(**SMALL), torch.device("cpu"), "float16", 5)
    assert len(set(shapes[-4:])) == 4


def test_whole_pipelines_give_the_results_of_their_baselines(monkeypatch, capsys):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    checkpoint = gpu.random_bert(**SMALL | {"vocab_size": 2000})
    targets = gpu.time_pipelines(checkpoint, torch.device("cpu"), "float16", 6)
    assert all("speed ratio" in x for x in targets.missed)
    assert capsys.readouterr().out.count("correlation with the baseline") == 2


@pytest.mark.slow
def test_the_benchmark_needs_only_torch_and_transformers():
    script = f"""
import sys
others = "spacy thinc srsly catalogue sklearn scipy onnxruntime".split()
sys.modules.update(dict.fromkeys(others))
import torch
from benchmarks import gpu
gpu.run(gpu.random_bert(**{SMALL}), torch.device("cpu"), "bfloat16", 5)
"""
    output = run_python("-c", script, cwd=ROOT, HF_HUB_OFFLINE="1")
    assert "Decisions as in float32" in output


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
@pytest.mark.parametrize("documents", [False, True])
def test_bert_base_on_cuda_is_right_and_never_waits(precision, documents):
    targets = gpu.run(
        gpu.random_bert(), torch.device("cuda"), precision, 300, documents
    )
    assert set(targets.missed) <= {"Speed ratio"}
