"""Load, inspect, fingerprint and save the pipelines that the commands use."""

import dataclasses
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from .files import check_writable, read_saved_json, replacing_folder
from .streams import reading

if TYPE_CHECKING:
    from spacy.language import Language

    from .normnet.component import NormNet


DEFAULT_PIPELINE = "en_core_web_sm"


def find_component(pipeline: str, factory: str) -> tuple[str | None, dict[str, Any]]:
    """Find the name and config of the first saved component from a factory."""
    from spacy.util import load_config

    file = _config_file(pipeline)
    read_saved_json(file.with_name("meta.json"))
    with reading(str(file), ValueError):
        components = load_config(file).get("components", {})
    for name, config in components.items():
        if config.get("factory") == factory:
            return name, dict(config)
    return None, {}


def read_language(pipeline: "str | Language") -> str:
    """Get a pipeline's language without loading it."""
    from spacy.util import load_config

    if not isinstance(pipeline, str):
        return pipeline.lang or "xx"
    if pipeline == DEFAULT_PIPELINE:
        return "en"
    if pipeline.startswith("blank:"):
        return pipeline.removeprefix("blank:")
    return str(load_config(_config_file(pipeline))["nlp"]["lang"])


def load_parser(pipeline: str) -> "Language":
    """Load a pipeline as it is, or say how to get it."""
    _config_file(pipeline)
    return load_saved(pipeline)


def load_saved(pipeline: str, **options: Any) -> "Language":
    """Call `spacy.load`, and name the pipeline if one of its files is damaged."""
    import spacy

    try:
        return spacy.load(pipeline, **options)
    except (ValueError, KeyError, EOFError) as error:
        raise ValueError(f"Cannot load '{pipeline}': {str(error).strip()}") from error


def fingerprint(
    settings: object, pipeline: str | None, model: str | None = None
) -> str:
    """Summarize the settings, model files and versions that a run's results depend on."""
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


@dataclasses.dataclass(frozen=True)
class Settings:
    """A pipeline's name, with overrides for its normnet. None keeps the saved value."""

    pipeline: str = DEFAULT_PIPELINE
    model: str | None = None
    threshold: float | None = None
    replace: str | None = None
    device: str | None = None
    precision: str | None = None
    cache: str | None = None
    margin: float | None = None
    speed: str | None = None

    def load(self, *, clear_threshold: bool = False) -> tuple["Language", "NormNet"]:
        """Load the pipeline, and add the component if it has none.

        clear_threshold (bool): Drop a configured threshold, so that a calibration counts.
        """
        import spacy

        from .normnet.architectures import get_scorer

        config = given(threshold=self.threshold, replace=self.replace, speed=self.speed)
        if clear_threshold:
            config["threshold"] = None
        config["model"] = given(
            name=self.model,
            device=self.device,
            precision=self.precision,
            margin=self.margin,
        )
        name, saved = self._saved_component()
        if self.margin is not None and "margin" not in saved:
            raise ValueError(
                "--margin needs a --pipeline that `spacy-normnet distill` saved."
            )
        if name is None:
            nlp = load_saved(self.pipeline)
            normnet: Any = nlp.add_pipe("normnet", config=config)
        elif self.model is not None:
            raise ValueError(
                f"'{self.pipeline}' holds its own model. Leave out --model."
            )
        else:
            overrides = spacy.util.dict_to_dot({"components": {name: config}})
            nlp = load_saved(self.pipeline, config=overrides)
            nlp.enable_pipe(name)
            normnet = nlp.get_pipe(name)
        if self.cache is not None:
            get_scorer(normnet.model).use_cache(self.cache)
        return nlp, normnet

    def wanted_device(self) -> str:
        """Get the device that the flags, or else the saved pipeline, ask for."""
        model = given(device=self.device, precision=self.precision)
        with suppress(OSError):
            model = self._saved_component()[1] | model
        return (
            "cpu"
            if model.get("precision") == "int8"
            else str(model.get("device", "auto"))
        )

    def with_absolute_paths(self) -> Self:
        """Make the paths absolute, for processes with another working directory."""
        paths: dict[str, Any] = {
            key: str(Path(name).expanduser().resolve())
            for key in ("pipeline", "model", "cache")
            if (name := getattr(self, key)) and (key == "cache" or Path(name).exists())
        }
        return dataclasses.replace(self, **paths)

    def _saved_component(self) -> tuple[str | None, dict[str, Any]]:
        """Find the name of the pipeline's normnet, and the config of its model."""
        name, config = find_component(self.pipeline, "normnet")
        return name, dict(config.get("model", {}))


def given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
