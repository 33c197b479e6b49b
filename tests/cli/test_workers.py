"""`normalize` with several workers, also on a real local Ray. Each run is a process."""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pyarrow
import pytest
import requests
import spacy
from pyarrow import parquet

from spacy_normnet.workflows.bulk.normalize import SlotSettings
from spacy_normnet.workflows.bulk.ray_actors import RayBackend

from ..conftest import ROOT
from ..tiny import TEXTS
from .conftest import to_jsonl

pytestmark = pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")

# Three batches: two for the first shard, and one for the second.
ROWS = [{"id": i, "text": f"{TEXTS[i % len(TEXTS)]} ({i})"} for i in range(280)]

# spaCy finds this component through an entry point, in whichever process loads it.
WITNESS = """
import os, pathlib, signal, time
from spacy import Language

@Language.component("witness")
def witness(doc):
    notes = pathlib.Path(os.environ["WITNESS_NOTES"])
    (notes / f"pid-{os.getpid()}").touch()
    while len(list(notes.glob("pid-*"))) < 2:  # One worker must not take every batch.
        time.sleep(0.1)
    if "(275)" in doc.text and (notes / "kill-once").exists():
        (notes / "kill-once").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    while "(275)" in doc.text and (notes / "stall").exists():
        time.sleep(0.1)
    return doc
"""


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


@pytest.fixture
def start(saved_pipeline, tmp_path, notes):
    """Start the command, on a pipeline with the witness in it."""
    metadata = tmp_path / "site/witness-1.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: witness\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[spacy_factories]\nwitness = witness:witness"
    )
    (tmp_path / "site/witness.py").write_text(WITNESS)
    spacy.Language.component("witness", func=lambda doc: doc)
    nlp = spacy.load(saved_pipeline)
    nlp.add_pipe("witness")
    nlp.to_disk("pipeline")
    environment = {
        "PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(ROOT)]),
        "WITNESS_NOTES": str(notes),
        # At Ray's usual low priority, workers hardly run beside other tests.
        "RAY_worker_niceness": "0",
        # Else Ray leaves a token in the home folder.
        "RAY_AUTH_TOKEN": os.urandom(16).hex(),
    }
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "spacy_normnet", "normalize", *arguments]
        process = subprocess.Popen(
            [*command, "--pipeline", "pipeline", "--workers", "2"],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    # A shell's background job ignores SIGINT, and the command would inherit that.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    signal.signal(signal.SIGINT, handler)
    for process in started:
        process.kill()


@pytest.mark.slow
def test_shards_equal_the_serial_run_after_an_interruption_and_a_killed_worker(
    start, normalize, notes
):
    pytest.importorskip("ray", reason="Ray needs a newer pyarrow than the lowest")
    Path("in").mkdir()
    Path("in/a.jsonl").write_text(to_jsonl(ROWS[:270]))
    parquet.write_table(pyarrow.Table.from_pylist(ROWS[270:]), "in/b.parquet")
    (notes / "stall").touch()
    process, deadline = start("in", "-o", "ray", "--ray"), time.monotonic() + 240
    while not (Path("ray/a.jsonl").exists() and len(list(notes.glob("pid-*"))) == 2):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert not Path("ray/b.parquet").exists()

    (notes / "stall").rename(notes / "kill-once")
    process = start("in", "-o", "ray", "--ray")
    out, err = process.communicate(timeout=240)
    assert (process.returncode, out) == (0, ""), err
    assert "Resuming" in err
    assert err.count("Scoring on cpu in float32.") == 1
    assert not (notes / "kill-once").exists()

    assert normalize("in", "-o", "serial").error is None
    assert Path("ray/a.jsonl").read_text() == Path("serial/a.jsonl").read_text()
    table = parquet.read_table("ray/b.parquet")
    assert table == parquet.read_table("serial/b.parquet")
    assert table["id"].to_pylist() == list(range(270, 280))


@pytest.mark.slow
def test_without_ray_a_killed_worker_stops_the_run_and_it_resumes(
    start, normalize, notes
):
    Path("in.jsonl").write_text(to_jsonl(ROWS))
    (notes / "kill-once").touch()
    _, err = start("in.jsonl", "-o", "out.jsonl").communicate(timeout=240)
    assert "fewer --workers" in err
    assert "Traceback" not in err
    assert len(list(notes.glob("pid-*"))) == 2
    assert not Path("out.jsonl").exists()

    process = start("in.jsonl", "-o", "out.jsonl")
    out, err = process.communicate(timeout=240)
    assert (process.returncode, out) == (0, ""), err
    assert Path("out.jsonl").read_text() == normalize("in.jsonl").out


@pytest.mark.parametrize(
    ("cluster", "backend", "expected"),
    [
        ({"CPU": 8, "memory": 64e9}, {}, (8, 1, 0)),
        ({}, {"address": "auto", "workers": 9}, (9, 1, 0)),
        ({"CPU": 8, "memory": 5e9}, {}, (2, 4, 0)),
        ({"CPU": 8, "GPU": 2, "memory": 64e9}, {}, (2, 4, 1)),
        ({"CPU": 8, "GPU": 2, "memory": 64e9}, {"address": "auto"}, (2, 1, 1)),
        (
            {"CPU": 8, "GPU": 2},
            {"settings": SlotSettings(device="cpu"), "workers": 4},
            (4, 2, 0),
        ),
    ],
)
def test_workers_fit_the_cluster(cluster, backend, expected):
    workers, each = RayBackend(**{"settings": SlotSettings(), **backend}).plan(cluster)
    assert (workers, each["num_cpus"], each["num_gpus"]) == expected


@pytest.mark.parametrize(("has_cuda", "workers"), [(False, 16), (True, 1)])
def test_only_gpus_that_torch_can_use_count(monkeypatch, has_cuda, workers):
    ray = Mock(cluster_resources=lambda: {"CPU": 16, "GPU": 1, "memory": 64e9})
    ray.remote = lambda **_: lambda function: Mock(remote=function)
    ray.get = lambda result: result
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setattr("torch.cuda.is_available", lambda: has_cuda)
    monkeypatch.setattr(RayBackend, "_map", lambda *arguments: [arguments[3]])
    assert list(RayBackend(SlotSettings())([b"batch"])) == [workers]


def test_mistakes_are_named(normalize, monkeypatch):
    with pytest.raises(ValueError, match="too few for 3 workers"):
        RayBackend(SlotSettings(), workers=3).plan({"CPU": 2})
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "[ray]" in normalize("-", "--ray", stdin=b"The tea is hot.").error


def test_a_local_ray_can_make_no_plain_http_request(monkeypatch):
    """Ray's processes inherit the environment that the backend has at `ray.init`."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        # With these, the request reaches the server, whether by proxy or directly.
        own = {"http_proxy": url, "no_proxy": "127.0.0.1"}
        for name, value in own.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)

        def init(**options):
            with pytest.raises(requests.exceptions.InvalidProxyURL):
                requests.get(url, timeout=1)
            assert options["runtime_env"]["env_vars"] == own

        ray = Mock(cluster_resources=lambda: {"CPU": 1})
        ray.init.side_effect = init
        monkeypatch.setitem(sys.modules, "ray", ray)
        assert list(RayBackend(SlotSettings())([])) == []
        ray.init.assert_called_once()
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {name: os.environ[name] for name in own} == own
