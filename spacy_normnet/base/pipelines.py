"""Load, inspect and save spaCy pipelines, with errors that say what to do.

A pipeline is given by its package name or its folder. spaCy is imported only inside the
functions, so that the command line starts quickly.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .files import check_writable, read_saved_json, recover_folder, replacing_folder
from .streams import reading

if TYPE_CHECKING:
    from spacy.language import Language


DEFAULT_PIPELINE = "en_core_web_sm"


def find_component(pipeline: str, factory: str) -> tuple[str | None, dict[str, Any]]:
    """Find a saved pipeline's first component from a factory, without loading it.

    RETURNS (tuple): The component's name and config, or `(None, {})` if there is none.
    """
    file = _config_file(pipeline)
    read_saved_json(file.with_name("meta.json"))  # Raises an error if it is damaged.
    for name, config in _read_config(file).get("components", {}).items():
        if config.get("factory") == factory:
            return name, dict(config)
    return None, {}


def read_language(pipeline: "str | os.PathLike[str] | Language") -> str:
    """Get a pipeline's language without loading it."""
    if not isinstance(pipeline, str | os.PathLike):
        return pipeline.lang or "xx"
    pipeline = os.fspath(pipeline)
    if pipeline == DEFAULT_PIPELINE:
        return "en"
    if pipeline.startswith("blank:"):
        return pipeline.removeprefix("blank:")
    return str(_read_config(_config_file(pipeline))["nlp"]["lang"])


def load_parser(pipeline: str | os.PathLike[str]) -> "Language":
    """Load a pipeline unchanged. If it is missing, the error says how to get it."""
    _config_file(os.fspath(pipeline))  # Raises the error if it is missing.
    return load_saved(os.fspath(pipeline))


def load_saved(pipeline: str, **options: Any) -> "Language":
    """Call `spacy.load`, and name the pipeline if one of its files is damaged."""
    import spacy

    try:
        return spacy.load(pipeline, **options)
    except (ValueError, KeyError, EOFError) as error:
        raise ValueError(f"Cannot load '{pipeline}': {str(error).strip()}") from error


def make_blank(lang: str) -> "Language":
    """Make a blank pipeline for a language, or a multilingual one if spaCy lacks it."""
    import spacy

    try:
        return spacy.blank(lang)
    except ImportError:  # spaCy lacks the language, or its tokenizer's library.
        return spacy.blank("xx")


def override_models(pipeline: str, **settings: str | None) -> dict[str, str]:
    """Build the `config` for `spacy.load` that changes a setting of every model that has it.

    settings (str | None): New values, such as `device="cpu"`. None keeps the saved one.
    """
    components = _read_config(_config_file(pipeline)).get("components", {})
    return {
        f"components.{name}.model.{key}": value
        for name, component in components.items()
        for key, value in settings.items()
        if value and isinstance(model := component.get("model"), dict) and key in model
    }


def fingerprint(
    settings: object, pipeline: str | None, model: str | None = None
) -> str:
    """Return a string that changes whenever a run's results could, for use as a cache key.

    It covers the settings, the size and modification time of the pipeline's and the model's
    files, and the versions of this package and of spaCy.
    """
    folders = [Path(model)] if model else []
    with suppress(OSError):  # On a cluster, only the workers may have it.
        folders += [_config_file(pipeline).parent] if pipeline else []
    files = sorted(
        file for folder in folders for file in folder.rglob("[!.]*") if file.is_file()
    )
    stamps = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    return repr((settings, stamps, version("spacy-normnet"), version("spacy")))


def check_pipeline_output(
    path: Path, cache: str | os.PathLike[str] | None = None
) -> None:
    """Check, before slow work begins, that a pipeline can be saved to a folder.

    The folder must be new, be empty or hold a pipeline, so that nothing else is replaced.

    cache (str | Path | None): The run's cache. It holds information about individual rows,
        so it must not lie in a folder that will be shared.
    """
    if cache is not None and Path(cache).resolve().is_relative_to(path.resolve()):
        raise ValueError(
            f"The cache '{cache}' tells of single rows, and would be handed on with the "
            f"pipeline. Choose a folder outside '{path}'."
        )
    recover_folder(path)
    check_writable(path)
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


def save_pipeline(
    nlp: "Language",
    path: Path,
    strings: Iterable[str] | None = None,
    add: Callable[[Path], None] | None = None,
) -> None:
    """Save a pipeline atomically. Any other files in its folder are kept.

    strings (Iterable[str] | None): The strings to save instead of the vocab's own, which
        include every word that the pipeline has read. List them before it reads a corpus.
    add (Callable | None): Writes more files into the folder that it is given.
    """
    from spacy.strings import StringStore

    recover_folder(path)
    with replacing_folder(path, keep_others=True, stale=_list_parts(path)) as folder:
        nlp.to_disk(folder, exclude=[] if strings is None else ["strings"])
        if strings is not None:
            StringStore(strings).to_disk(folder / "vocab/strings.json")
        if add is not None:
            add(folder)


def _list_parts(folder: Path) -> list[str]:
    """List the components of the pipeline in a folder, which are saved under their names."""
    with suppress(ValueError, KeyError):
        return list(_read_config(folder / "config.cfg")["nlp"]["pipeline"])
    return []


def _read_config(file: Path) -> dict[str, Any]:
    from spacy.util import load_config

    with reading(str(file), ValueError):
        return load_config(file)


def _config_file(pipeline: str) -> Path:
    """Find a pipeline's config.cfg, or raise an OSError that says how to get the pipeline."""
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
        f"'{pipeline}' is neither an installed spaCy pipeline nor a folder that holds one."
    )
