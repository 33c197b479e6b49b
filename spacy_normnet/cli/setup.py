"""The `setup` command, which installs spaCy's English pipeline and downloads the models.

The pipeline is not on PyPI, so pip cannot install it as a dependency.
"""

import importlib
import importlib.util
import logging
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from typer import echo

from ..base.pipelines import DEFAULT_PIPELINE
from ..models.sentence_settings import DEFAULT_ENCODER, read_sentence_settings
from . import options

logger = logging.getLogger(__name__)

_CONDA_PACKAGE = f"spacy-model-{DEFAULT_PIPELINE}=3.8.0"
# Not conda itself, which installs no Python package into an environment without Python.
_CONDA_PROGRAMS = ("micromamba", "mamba")
_TIMEOUT_SECONDS = 600


def setup(model: options.MaskedLM = None) -> None:
    """Download the models that the other commands need.

    Installs spaCy's en_core_web_sm, and downloads the masked language model and the sentence
    encoder that train uses. What is already there is kept.
    """
    echo(f"{DEFAULT_PIPELINE}: {install_pipeline()}.", err=True)

    from ..base.pipe import DEFAULT_MODEL
    from ..models.checkpoint import load_encoder, load_masked_lm

    for name, load in (
        (model or DEFAULT_MODEL, load_masked_lm),
        (DEFAULT_ENCODER, load_encoder),
    ):
        echo(f"{name}: downloading, unless it is cached ...", err=True)
        load(name)
        read_sentence_settings(name)  # Offline, only the cache says which files exist.
        echo(f"{name}: ready.", err=True)


def install_pipeline() -> str:
    """Install the default pipeline if it is missing, and say where it came from."""
    if _is_installed():
        return "already installed"
    download = [sys.executable, "-m", "spacy", "download", DEFAULT_PIPELINE]
    if _run(download) and _is_installed():
        return "installed by spacy download"
    for program in filter(None, map(shutil.which, _CONDA_PROGRAMS)):
        if _install_from_conda_forge(program) and _is_installed():
            return "installed from conda-forge"
    raise OSError(
        f"Could not install {DEFAULT_PIPELINE}. `spacy download` needs GitHub, and the "
        f"other source, conda-forge, needs one of {', '.join(_CONDA_PROGRAMS)} on PATH. "
        f"Provide either and run this again, or fetch the {DEFAULT_PIPELINE} wheel from "
        "https://github.com/explosion/spacy-models/releases elsewhere and `pip install` it."
    )


def _is_installed() -> bool:
    importlib.invalidate_caches()
    return importlib.util.find_spec(DEFAULT_PIPELINE) is not None


def _install_from_conda_forge(program: str) -> bool:
    """Unpack the package alone into a scratch environment, and copy it into this one."""
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "env")
        options = ["-y", "--no-deps", "--override-channels", "-c", "conda-forge"]
        if not _run([program, "create", "-p", str(prefix), *options, _CONDA_PACKAGE]):
            return False
        site_packages = Path(sysconfig.get_path("purelib"))
        for metadata in prefix.rglob(f"{DEFAULT_PIPELINE}-*.dist-info"):
            for folder in (metadata, metadata.with_name(DEFAULT_PIPELINE)):
                shutil.copytree(folder, site_packages / folder.name, dirs_exist_ok=True)
        return True


def _run(command: list[str]) -> bool:
    """Run a program quietly, and return whether it succeeded. A failure is logged."""
    label = " ".join([Path(command[0]).name, *command[1:4]])
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        logger.warning("`%s` did not finish: %s", label, error)
        return False
    if result.returncode:
        lines = (result.stderr.strip() or result.stdout.strip()).splitlines()
        logger.warning("`%s` failed: %.200s", label, "".join(lines[-1:]))
    return result.returncode == 0
