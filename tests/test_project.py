"""The project as a user meets it: installed elsewhere, and through its docs."""

import json
import re
import shutil
import site
import subprocess
import venv

import pytest

from .conftest import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(
        r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p)], ids=lambda page: page.name
)
def test_python_examples_run_and_print_what_they_show(
    page, tmp_path, monkeypatch, capsys
):
    """A page's blocks run in order. Its `# >` comments are the expected output."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    code = "\n".join(examples(page))
    exec(compile(code, str(page), "exec"), {})
    shown = re.findall(r"^ *# > (.*)$", code, re.M)
    assert shown
    assert capsys.readouterr().out.splitlines() == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, origin):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT / "spacy_normnet",
        source / "spacy_normnet",
        ignore=shutil.ignore_patterns("*.pyc"),
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    if origin == "wheel":
        run_python("-m", "build", "--no-isolation", source)
        (package,) = source.glob("dist/*.whl")
    else:
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for command in (
            ["init"],
            ["add", "."],
            ["commit", "--no-gpg-sign", "-m", "Test"],
        ):
            subprocess.run(
                [*git, *command], cwd=source, check=True, capture_output=True
            )
        package = f"git+{source.as_uri()}"

    # A new environment that borrows this one's libraries, but not its editable install.
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    (site_packages,) = environment.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    outside = {"python": environment / "bin/python", "cwd": tmp_path}
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed")
    run_python("-m", "pip", "install", *options, package, **outside)
    shutil.rmtree(source)

    (metadata,) = site_packages.glob("spacy_normnet-*.dist-info")
    assert "Requires-Dist: transformers" in (metadata / "METADATA").read_text(
        encoding="utf-8"
    )
    assert "[spacy_factories]" in (metadata / "entry_points.txt").read_text()
    data = [
        f for f in ROOT.glob("spacy_normnet/**/*.*") if f.suffix not in (".py", ".pyc")
    ]
    assert all((site_packages / file.relative_to(ROOT)).exists() for file in data)
    (tmp_path / "in.txt").write_text("Great food, but we flew to Changsha for it.")
    output = run_python(
        environment / "bin/spacy-normnet", "normalize", "in.txt", **outside
    )
    assert (
        json.loads(output)["normalized_text"] == 'Great "A", but we flew to "B" for it.'
    )
