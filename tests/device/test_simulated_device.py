"""Every path that can use a GPU stays on its device, is right there, and seldom waits."""

import json

import pytest
import transformers

from ..conftest import ROOT, run_python
from . import cases, simulation

LIBRARIES = ("transformers.", "thinc.", "spacy_transformers.")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not simulation.IS_SUPPORTED,
        reason="this torch lacks the experimental calls for a backend in Python",
    ),
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """What happened in each case. One process runs them all, since imports are slow."""
    folder = tmp_path_factory.mktemp("device")
    run_python("-m", cases.__name__, folder, cwd=ROOT, HF_HUB_OFFLINE="1")
    return json.loads((folder / cases.REPORT).read_bytes())


def check(case, found):
    assert "error" not in found, found["error"]
    assert found["passes"] >= 2, "The model did not run on the device."
    assert found["expected"], "There are no results to compare."
    assert found["results"] == pytest.approx(found["expected"], abs=case.tolerance)
    if case.waits is None:
        assert "native_layer_norm_backward" in found["operations"], (
            "The model was not trained on the device."
        )
        return
    waits = found["waits"]
    own = sum(n for place, n in waits.items() if not place.startswith(LIBRARIES))
    assert own <= case.waits.own, f"The package waits too often: {waits}"
    # transformers 4 reads its own masks back.
    if not transformers.__version__.startswith("4."):
        most = case.waits.in_libraries * found["passes"]
        assert sum(waits.values()) - own <= most, f"A library waits too often: {waits}"


@pytest.mark.parametrize("name", cases.CASES)
def test_the_device_gives_the_results_of_the_cpu(report, name):
    check(cases.CASES[name], report[name])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("misplaced-tensor", "Expected all tensors to be on the same device"),
        ("wait-in-each-batch", "The package waits too often"),
        ("left-on-the-cpu", "did not run on the device"),
    ],
)
def test_a_planted_fault_is_found(report, name, message):
    assert report[name]["expected"], "The fault should do no harm on the CPU."
    with pytest.raises(AssertionError, match=message):
        check(cases.FAULTS[name], report[name])
