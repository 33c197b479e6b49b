"""List the extras that a saved pipeline needs in its meta, where `spacy package` looks."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import srsly


def record_extras(component_folder: Path, extras: Iterable[str]) -> None:
    """Add a component's extras to the requirements of the pipeline that is being saved.

    A sourced component never meets its new pipeline, so it cannot reach `nlp.meta`. But
    `nlp.to_disk` has written meta.json by the time that it saves the components.
    """
    file = component_folder.parent / "meta.json"
    names = tuple(f"spacy-normnet[{extra}]" for extra in extras)
    if not (names and file.is_file() and file.with_name("config.cfg").is_file()):
        return
    meta: Any = srsly.read_json(file)
    others = [x for x in meta.get("requirements", ()) if not x.startswith(names)]
    own = [f"{name}>={version('spacy-normnet')}" for name in names]
    srsly.write_json(file, meta | {"requirements": others + own})
