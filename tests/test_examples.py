"""The spaCy projects under examples/.

Their commands run in this process, since each new interpreter would spend longer on
importing torch and spaCy than on its work.
"""

import json
import runpy
import shlex
import sys
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import pytest
import spacy
import srsly

from .conftest import ROOT

EXAMPLES = ROOT / "examples"
PACKAGES = ("experiment", "recipe", "harness")


@pytest.fixture
def enter(monkeypatch, tmp_path):
    """Make one project importable, as its folder does, and work in an empty folder."""
    monkeypatch.chdir(tmp_path)
    yield lambda project: monkeypatch.syspath_prepend(EXAMPLES / project)
    # The projects' packages have the same name.
    for name in [x for x in sys.modules if x.partition(".")[0] in PACKAGES]:
        del sys.modules[name]


def run(command):
    python, flag, *arguments = shlex.split(command)
    assert (python, flag) == ("python", "-m")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", arguments)
        runpy.run_module(arguments[0], run_name="__main__")


def smoke(project):
    """Run what project.yml lists for the smoke workflow, and return its page."""
    config = srsly.read_yaml(EXAMPLES / project / "project.yml")
    scripts = {command["name"]: command["script"] for command in config["commands"]}
    for name in config["workflows"]["smoke"]:
        for command in scripts[name]:
            run(command)
    return Path("work/smoke/results.md").read_text(encoding="utf-8")


def results(folder="work/smoke/results"):
    return {x.stem: json.loads(x.read_bytes()) for x in Path(folder).glob("*.json")}


@pytest.mark.filterwarnings("ignore:The threshold rests on only")
def test_the_papers_smoke_workflow_runs_every_method_and_resumes(enter, capsys):
    enter("normnet")
    assert "not run" not in smoke("normnet")
    first = results()
    assert len({result["method"] for result in first.values()}) == 4
    assert len({test for result in first.values() for test in result["tests"]}) == 7
    assert Path("work/smoke/sweep-smoke.png").exists()

    name = "bert-rte-prompt-70-0"
    Path(f"work/smoke/results/{name}.json").unlink()
    capsys.readouterr()
    smoke("normnet")
    assert capsys.readouterr().out.count("Training pipeline") == 1
    assert results()[name]["tests"] == first[name]["tests"]


def test_lexnorms_smoke_workflow(enter):
    enter("lexnorm")
    assert "| `pipe_standard` |" in smoke("lexnorm")
    counts = results()["da"]["lexnorm"]
    assert counts["words"] == 300
    assert counts["mended"] > counts["spoiled"]


def test_the_multitask_smoke_workflow(enter):
    enter("multitask")
    page = smoke("multitask")
    assert len(results()) == 11
    assert all(x.startswith("| Task") for x in page.splitlines() if "not run" in x)
    doc = spacy.load("work/smoke/xsid-bert/pipeline")("Rain in Oslo?")
    assert sorted(doc.cats) == ["alarm/show", "weather/find"]
    assert doc.has_annotation("ENT_IOB")


def test_facebooks_slots_are_annotated_as_in_xsid(enter):
    enter("multitask")
    annotate = import_module("experiment.english").annotate_anew
    words = ["show", "my", "alarms", "for", "every", "day", "and", "the", "high"]
    assert annotate(words, [(2, 3, "alarm/noun"), (3, 6, "datetime")]) == [
        (1, 2, "reference"),
        (4, 6, "recurring_datetime"),
        (8, 9, "weather/attribute"),
    ]


def test_the_recipes_experiment_runs(enter, tiny):
    enter("normnet")
    data, measure, runs = (
        import_module(f"recipe.{name}") for name in ("data", "measure", "runs")
    )
    places = ["bar", "table", "counter"]
    for name, file in data.FILES.items():
        more = {"pair": "We like the bread."} if "qqp" in name else {"aspect": "soup"}
        labels = ["positive", "negative", "neutral"][: 3 - ("qqp" in name)]
        rows = [
            {"id": str(i), "text": f"We had soup at the {places[i % 3]} {i} times."}
            | {"label": label, **more}
            for i, label in enumerate(labels * 4)
        ]
        Path("assets", file).parent.mkdir(parents=True, exist_ok=True)
        Path("assets", file).write_text("\n".join(map(json.dumps, rows)))
    some = [("rest14", "recipe+bystanders"), ("rest14", "random"), ("pairs", "raw")]
    some = tuple(runs.Run(*x, 0) for x in some)
    measure.measure(runs.Plan("recipe", some, model=tiny("bert"), steps=2))
    found = results("results/recipe")
    assert found["pairs-raw-0"]["majority"] == 50
    assert found["rest14-recipe+bystanders-0"]["flips"] == 0


@pytest.mark.parametrize(
    ("project", "package", "page"),
    [
        ("normnet", "experiment", "paper.md"),
        ("normnet", "recipe", "recipe.md"),
        ("lexnorm", "experiment", "lexnorm.md"),
        ("multitask", "experiment", "multitask.md"),
        ("shift", "experiment", "shift.md"),
    ],
)
def test_the_pages_show_the_committed_results(
    enter, monkeypatch, tmp_path, project, package, page
):
    enter(project)
    monkeypatch.chdir(EXAMPLES / project)
    run(f"python -m {package} report --page '{tmp_path / page}'")
    shown = (ROOT / "docs/results" / page).read_text(encoding="utf-8")
    assert (tmp_path / page).read_text(encoding="utf-8") == shown


def test_only_keeps_a_step_to_the_runs_that_it_names(enter, capsys):
    enter("lexnorm")
    with pytest.raises(SystemExit, match=r"trde.train\.norm' is missing"):
        run("python -m experiment supervised --only trde")
    with pytest.raises(SystemExit):
        run("python -m experiment supervised --only klingon")
    assert "No run has 'klingon'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("project", "archive", "members"),
    [
        (
            "normnet",
            "mams.zip",
            {
                "x/MAMS-ACSA/raw/train.xml": None,
                "x/MAMS-ATSA/raw/train.xml": "mams/train.xml",
                "x/MAMS-ATSA/raw/test.xml": "mams/test.xml",
            },
        ),
        (
            "lexnorm",
            "multilexnorm.zip",
            {
                "x/original_languages/en/dev.norm": "multilexnorm/en/dev.norm",
                "x/original_languages/en/test.norm": None,
            },
        ),
    ],
)
def test_unpack_takes_the_data_files_only(enter, project, archive, members):
    enter(project)
    with ZipFile(archive, "w") as file:
        for name in members:
            file.writestr(name, name)
    run("python -m experiment unpack --data .")
    found = {x.read_text(): x.as_posix() for x in Path().glob("*/**/*.*")}
    assert found == {name: path for name, path in members.items() if path}
