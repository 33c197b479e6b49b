"""The spaCy projects under examples/."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from .conftest import ROOT, run_python

PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def copy_project(tmp_path, name):
    ignore = shutil.ignore_patterns("work", "assets", "project.lock")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=ignore)
    return tmp_path / "examples" / name


def smoke(project):
    command = ("-m", "spacy", "project", "run", "smoke", project)
    return run_python(*command, PATH=PATH, HF_HUB_OFFLINE="1")


def test_the_smoke_workflow_runs_every_method_and_resumes(tmp_path):
    project = copy_project(tmp_path, "normnet")
    smoke(project)
    files = sorted(project.glob("work/smoke/smoke/*.json"))
    results = [json.loads(file.read_text()) for file in files]
    assert len({result["dataset"] for result in results}) == 6
    assert len({result["method"] for result in results}) == 5
    assert "not run" not in (project / "work/smoke/results.md").read_text()
    assert (project / "work/smoke/sweep-smoke.png").exists()

    files[0].unlink()
    output = smoke(project)
    assert output.count("Training pipeline") == 1
    assert json.loads(files[0].read_text())["tests"] == results[0]["tests"]


def test_lexnorms_smoke_workflow(tmp_path):
    project = copy_project(tmp_path, "lexnorm")
    smoke(project)
    result = json.loads((project / "work/smoke/results/da.json").read_text())
    assert result["lexnorm"]["words"] == 300
    assert result["lexnorm"]["mended"] > result["lexnorm"]["spoiled"]
    assert "| `pipe_standard` |" in (project / "work/smoke/results.md").read_text()


def test_the_multitask_smoke_workflow(tmp_path):
    project = copy_project(tmp_path, "multitask")
    smoke(project)
    page = (project / "work/smoke/results.md").read_text()
    assert "17 of its 17 training runs" in page
    assert "not run" not in page
    script = """
import spacy
from experiment.english import annotate_anew
doc = spacy.load("work/smoke/xsid-tiny/pipeline")("Rain in Oslo?")
print(sorted(doc.cats), doc.has_annotation("ENT_IOB"))
words = "show my alarms for every day and the high".split()
print(annotate_anew(words, [(2, 3, "alarm/noun"), (3, 6, "datetime")]))
"""
    assert run_python("-c", script, cwd=project).splitlines() == [
        "['alarm/show', 'weather/find'] True",
        "[(1, 2, 'reference'), (4, 6, 'recurring_datetime'), (8, 9, 'weather/attribute')]",
    ]


def test_the_recipes_experiment_runs(tmp_path, tiny):
    script = """
import json, sys
from pathlib import Path
from recipe.data import FILES
from recipe.measure import measure
from recipe.runs import Run, Setup

places = ["bar", "table", "counter"]
for name, file in FILES.items():
    more = {"pair": "We like the bread."} if "qqp" in name else {"aspect": "soup"}
    rows = [
        {"id": str(i), "text": f"We had soup at the {places[i % 3]} {i} times.", **more}
        | {"label": label}
        for i, label in enumerate(["positive", "negative", "neutral"][: 3 - ("qqp" in name)] * 4)
    ]
    Path("data", file).parent.mkdir(parents=True, exist_ok=True)
    Path("data", file).write_text("\\n".join(map(json.dumps, rows)))
runs = [Run("rest14", x, 0) for x in ("recipe+bystanders", "random")] + [Run("pairs", "raw", 0)]
measure(Setup(Path("data"), Path("out"), model=sys.argv[1], steps=2), runs)
"""
    project = copy_project(tmp_path, "normnet")
    run_python("-c", script, tiny("bert"), cwd=project)
    pairs, _, recipe = (
        json.loads(x.read_text()) for x in sorted(project.glob("out/*"))
    )
    assert (pairs["majority"], recipe["flips"]) == (50, 0)


@pytest.mark.parametrize(
    ("project", "command", "page"),
    [
        ("normnet", ("experiment.report",), "results.md"),
        ("normnet", ("recipe", "--only", "none", "--page"), "recipe-results.md"),
        ("lexnorm", ("experiment", "report", "--page"), "lexnorm-results.md"),
        ("multitask", ("experiment", "report", "--page"), "results.md"),
    ],
)
def test_the_pages_show_the_committed_results(tmp_path, project, command, page):
    shown = (ROOT / "docs" / page).read_text(encoding="utf-8")
    # Two projects share one page, and each must rewrite its own part.
    spoilt = shown + "x" if project == "multitask" else "x" + shown
    (tmp_path / page).write_text(spoilt, encoding="utf-8")
    run_python("-m", *command, tmp_path / page, cwd=ROOT / "examples" / project)
    assert (tmp_path / page).read_text(encoding="utf-8") == shown
