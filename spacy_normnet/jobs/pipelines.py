"""Saved pipelines: what they hold, whether they have changed, and replacing one."""

import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..files import replacing_folder

if TYPE_CHECKING:
    from spacy.language import Language

DEFAULT_PIPELINE = "en_core_web_sm"


def find_component(pipeline: str, factory: str) -> tuple[str | None, dict[str, Any]]:
    """RETURNS (tuple): The name and the config of the first component from a factory."""
    from spacy.util import load_config

    for name, config in (
        load_config(_config_file(pipeline)).get("components", {}).items()
    ):
        if config.get("factory") == factory:
            return name, dict(config)
    return None, {}


def fingerprint(
    settings: object, pipeline: str | None, model: str | None = None
) -> str:
    """Differs between two runs if their results may."""
    folders = [Path(model)] if model else []
    with suppress(OSError):  # On a cluster, only the workers may have it.
        folders += [_config_file(pipeline).parent] if pipeline else []
    files = sorted(
        file for folder in folders for file in folder.rglob("[!.]*") if file.is_file()
    )
    stamps = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    return repr((settings, stamps, version("spacy-normnet"), version("spacy")))


def check_pipeline_output(path: Path) -> None:
    """Refuse early to replace anything but an empty folder or a saved pipeline."""
    existing = next(folder for folder in path.resolve().parents if folder.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise OSError(
            f"Cannot save to '{path}': '{existing}' is not a writable folder."
        )
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not all((path / name).exists() for name in ("config.cfg", "meta.json", "vocab")):
        raise OSError(
            f"'{path}' exists and is not a spaCy pipeline. Choose a new folder."
        )


def save_pipeline(nlp: "Language", path: Path) -> None:
    """Replace a saved pipeline whole, and keep whatever else its folder holds."""
    with replacing_folder(path, keep_others=True) as folder:
        nlp.to_disk(folder)


def _config_file(pipeline: str) -> Path:
    from spacy.util import get_package_path, is_package

    folder = Path(pipeline)
    if is_package(pipeline):
        folder = get_package_path(pipeline)
    for file in (folder / "config.cfg", *folder.glob("*/config.cfg")):
        if file.is_file():
            return file
    if pipeline == DEFAULT_PIPELINE:
        raise OSError(f"{DEFAULT_PIPELINE} is not installed. Run: spacy-normnet setup")
    raise OSError(
        f"'{pipeline}' is neither an installed spaCy pipeline nor a folder "
        "that holds one."
    )
