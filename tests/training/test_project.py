import json
import os
import shutil
import sys
from pathlib import Path

from ..conftest import ROOT, run_python

PROJECT = ROOT / "examples/normnet"


def copy_project(tmp_path):
    ignore = shutil.ignore_patterns("work", "assets", "project.lock")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=ignore)
    return tmp_path / "examples/normnet"


def test_the_smoke_workflow_runs_every_method_and_resumes(tmp_path):
    project = copy_project(tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ("-m", "spacy", "project", "run", "smoke", project)
    run_python(*command, PATH=path, HF_HUB_OFFLINE="1")
    files = sorted(project.glob("work/smoke/smoke/*.json"))
    results = [json.loads(file.read_text()) for file in files]
    assert len({result["dataset"] for result in results}) == 6
    assert len({result["method"] for result in results}) == 5
    assert "not run" not in (project / "work/smoke/results.md").read_text()
    assert (project / "work/smoke/sweep-smoke.png").exists()

    files[0].unlink()
    output = run_python(*command, PATH=path, HF_HUB_OFFLINE="1")
    assert output.count("Training pipeline") == 1
    assert json.loads(files[0].read_text())["tests"] == results[0]["tests"]


def test_the_results_page_shows_the_committed_results(tmp_path):
    run_python("-m", "experiment.report", tmp_path / "results.md", cwd=PROJECT)
    assert (tmp_path / "results.md").read_text() == (
        ROOT / "docs/results.md"
    ).read_text()
