"""The sources of en_core_web_sm are stand-ins here: no test reaches a network."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

install = import_module("spacy_normnet.cli.setup")

FAKE_CONDA = """#!/bin/sh
while [ "$1" != -p ]; do shift; done
/bin/mkdir -p "$2/site-packages/en_core_web_sm" "$2/site-packages/en_core_web_sm-3.8.0.dist-info"
"""


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine without the pipeline. Returns a function that adds a program to it."""
    site = tmp_path / "site"
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(install.sysconfig, "get_path", lambda name: str(site))
    monkeypatch.setattr(install, "_is_installed", (site / "en_core_web_sm").exists)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))

    def add(name, script):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)

    add("python", "#!/bin/sh\necho no route >&2\nexit 1")
    return add


def test_an_installed_pipeline_is_taken_and_both_models_are_fetched(
    cli, tiny, monkeypatch
):
    monkeypatch.setattr(install, "DEFAULT_ENCODER", tiny("roberta"))
    result = cli("setup", "--model", tiny("bert"))
    assert (result.error, result.out) == (None, "")
    assert "already installed" in result.err
    assert all(f"{tiny(x)}: ready" in result.err for x in ("bert", "roberta"))


def test_spacy_download_comes_first(machine):
    machine("python", "#!/bin/sh\n/bin/mkdir -p site/en_core_web_sm")
    machine("mamba", FAKE_CONDA)
    assert install.install_pipeline() == "installed by spacy download"


@pytest.mark.parametrize("program", ["micromamba", "mamba"])
def test_conda_forge_comes_second(machine, program):
    machine(program, FAKE_CONDA)
    assert install.install_pipeline() == "installed from conda-forge"
    assert Path("site/en_core_web_sm-3.8.0.dist-info").exists()


def test_without_a_source_it_says_what_to_do(machine, cli):
    machine("conda", FAKE_CONDA)
    result = cli("setup")
    assert "no route" in result.err
    assert "micromamba, mamba on PATH" in result.error
