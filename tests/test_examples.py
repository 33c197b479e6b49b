"""The spaCy projects that run the experiments.

Their commands run in this process, since each new interpreter would spend longer on
importing torch and spaCy than on its work.
"""

import json
import shlex
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import pytest
import spacy
from weasel.util import load_project_config

from .conftest import ROOT, run_python

PROJECTS = {
    "normnet": ROOT / "examples/normnet",
    **{x.parent.name: x.parent for x in ROOT.glob("benchmarks/*/*/project.yml")},
}


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def run(module, *arguments):
    """Run an experiment's step, with its files in the current folder."""
    import_module(f"{module}.__main__").experiment.main([*arguments, "--folder", "."])


def run_command(project, name):
    """Run what project.yml lists for a command, but in this process."""
    commands = load_project_config(PROJECTS[project])["commands"]
    (script,) = (x["script"] for x in commands if x["name"] == name)
    for line in script:
        _, launcher, *arguments = shlex.split(line)
        assert (PROJECTS[project] / launcher).resolve() == ROOT / "benchmarks/run.py"
        run(*arguments)


def smoke(project):
    """Run the smoke workflow, and return its page."""
    for name in load_project_config(PROJECTS[project])["workflows"]["smoke"]:
        run_command(project, name)
    return Path("work/smoke/results.md").read_text(encoding="utf-8")


def results(folder="work/smoke/results"):
    return {x.stem: json.loads(x.read_bytes()) for x in Path(folder).glob("*.json")}


@pytest.mark.filterwarnings("ignore:The threshold rests on only")
def test_the_papers_smoke_workflow_runs_every_method_and_resumes(capsys):
    assert "not run" not in smoke("normnet")
    first = results()
    assert len({result["method"] for result in first.values()}) == 5
    assert len({test for result in first.values() for test in result["tests"]}) == 7
    assert Path("work/smoke/sweep-smoke.png").exists()

    name = "bert-rte-prompt-70-0"
    Path(f"work/smoke/results/{name}.json").unlink()
    capsys.readouterr()
    smoke("normnet")
    assert capsys.readouterr().out.count("Training pipeline") == 1
    assert results()[name]["tests"] == first[name]["tests"]


def test_lexnorms_smoke_workflow():
    assert "| `pipe_standard` |" in smoke("lexnorm")
    counts = results()["da"]["lexnorm"]
    assert counts["words"] == 300
    assert counts["corrected"] > counts["corrupted"]


def test_the_multitask_smoke_workflow():
    page = smoke("multitask")
    assert len(results()) == 11
    assert all(x.startswith("| Task") for x in page.splitlines() if "not run" in x)
    doc = spacy.load("work/smoke/xsid-bert/pipeline")("Rain in Oslo?")
    assert sorted(doc.cats) == ["alarm/show", "weather/find"]
    assert doc.has_annotation("ENT_IOB")


def test_facebooks_slots_are_annotated_as_in_xsid():
    annotate = import_module("benchmarks.experiments.multitask.english").annotate_anew
    words = ["show", "my", "alarms", "for", "every", "day", "and", "the", "high"]
    assert annotate(words, [(2, 3, "alarm/noun"), (3, 6, "datetime")]) == [
        (1, 2, "reference"),
        (4, 6, "recurring_datetime"),
        (8, 9, "weather/attribute"),
    ]


def test_the_recipes_experiment_runs(tiny):
    data, measure, runs = (
        import_module(f"examples.normnet.recipe.{name}")
        for name in ("data", "measure", "runs")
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


def test_only_keeps_a_step_to_the_runs_that_it_names(capsys):
    with pytest.raises(SystemExit, match=r"trde.train\.norm' is missing"):
        run("benchmarks.experiments.lexnorm", "supervised", "--only", "trde")
    with pytest.raises(SystemExit):
        run("benchmarks.experiments.lexnorm", "supervised", "--only", "klingon")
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
def test_unpack_takes_the_data_files_only(project, archive, members):
    Path("assets").mkdir()
    with ZipFile(f"assets/{archive}", "w") as file:
        for name in members:
            file.writestr(name, name)
    run_command(project, "unpack")
    files = Path("assets").glob("*/**/*.*")
    found = {x.read_text(): x.relative_to("assets").as_posix() for x in files}
    assert found == {name: path for name, path in members.items() if path}


def test_the_launcher_takes_paths_from_the_projects_folder():
    Path("my data").mkdir()
    with ZipFile("my data/mams.zip", "w") as file:
        file.writestr("x/MAMS-ATSA/raw/train.xml", "rows")
        file.writestr("x/MAMS-ATSA/raw/test.xml", "rows")
    step = ("examples.normnet.experiment", "unpack", "--data", "my data")
    run_python(ROOT / "benchmarks/run.py", *step, PYTHONPATH="")
    assert Path("my data/mams/train.xml").read_text() == "rows"
