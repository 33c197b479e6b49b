"""The package as it is installed."""

import configparser
import importlib
import json
import pkgutil
import shutil
import subprocess
import sys
import venv

import catalogue
import pytest
from packaging.requirements import Requirement
from packaging.version import Version

import spacy_normnet

from .conftest import ROOT, run_python


def test_the_entry_points_are_what_the_package_registers():
    for module in pkgutil.walk_packages(spacy_normnet.__path__, "spacy_normnet."):
        importlib.import_module(module.name)
    # Only decorators write to this table. `registry.get` would read the entry points.
    registered = {
        # A factory's entry point also registers its defaults for English.
        (
            "_".join(namespace).replace("internal_", ""),
            name.removeprefix("en."),
        ): function
        for (*namespace, name), function in catalogue.REGISTRY.items()
        if namespace[0] in ("spacy", "thinc")
        and (getattr(function, "__module__", None) or "").startswith("spacy_normnet.")
    }
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared = {
        (group, name.strip()): pkgutil.resolve_name(target.strip())
        for group, lines in setup["options.entry_points"].items()
        if group not in ("console_scripts", "thinc_ops")
        for name, target in (line.split("=") for line in lines.strip().splitlines())
    }
    assert declared == registered


def test_the_changelog_opens_with_this_version():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert changelog.split("\n## ")[1].split()[0] == setup["metadata"]["version"]


def read_pins(name):
    lines = (ROOT / name).read_text().splitlines()
    pins = (line.split("==") for line in lines if "==" in line)
    return {package.lower(): Version(version) for package, version in pins}


def test_every_floor_is_a_version_that_the_tests_run_on():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = setup["options.extras_require"]
    lists = [extras[name] for name in extras.keys() - {"benchmarks", "dev", "test"}]
    floors = {
        package.name: [
            Version(x.version) for x in package.specifier if x.operator == ">="
        ]
        for lines in [setup["options"]["install_requires"], *lists]
        for package in map(Requirement, lines.split())
    }
    # Ray needs a newer pyarrow than the lowest.
    pins = read_pins("constraints-lowest.txt") | {
        "ray": read_pins("constraints.txt")["ray"]
    }
    assert floors == {name: [pins.get(name)] for name in floors}


def install(package, environment):
    """Install into a new environment, which borrows only this one's libraries."""
    venv.create(environment, symlinks=True)
    (site_packages,) = environment.glob("lib/*/site-packages")
    folders = [folder for folder in sys.path if folder.endswith("site-packages")]
    (site_packages / "borrowed.pth").write_text("\n".join(folders))
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed")
    outside = {"python": environment / "bin/python", "cwd": environment}
    run_python("-m", "pip", "install", "--no-compile", *options, package, **outside)
    return site_packages


def installed_files(site_packages):
    files = [
        *site_packages.glob("spacy_normnet/**/*.*"),
        *site_packages.glob("spacy_normnet-*.dist-info/METADATA"),
        *site_packages.glob("spacy_normnet-*.dist-info/entry_points.txt"),
    ]
    return {file.relative_to(site_packages): file.read_bytes() for file in files}


@pytest.mark.slow
def test_installed_outside_the_checkout_from_a_wheel_or_git(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT / "spacy_normnet",
        source / "spacy_normnet",
        ignore=shutil.ignore_patterns("*.pyc"),
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run([*git, *command], cwd=source, check=True, capture_output=True)
    run_python("-m", "build", "--no-isolation", source)
    (wheel,) = source.glob("dist/*.whl")

    environment = tmp_path / "wheel"
    site_packages = install(wheel, environment)
    from_git = install(f"git+{source.as_uri()}", tmp_path / "git")
    shutil.rmtree(source)
    assert installed_files(from_git) == installed_files(site_packages)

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
    command = (environment / "bin/spacy-normnet", "normalize", "in.txt")
    output = run_python(*command, python=environment / "bin/python", cwd=tmp_path)
    assert (
        json.loads(output)["normalized_text"] == 'Great "A", but we flew to "B" for it.'
    )
