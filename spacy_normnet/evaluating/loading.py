"""Load a classifier by its name. Pickles and a model's own code are never loaded."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from spacy.util import import_file, is_package

from ..pipeline.loading import load_saved, override_models
from ..pipeline.thinc_backend import follow_spacy

_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".bin", ".sav")
# A name on the Hub has an owner or, if it is one of the oldest, hyphens.
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*|\w+(-[\w.]+)+")


def load_classifier(model: str | os.PathLike[str], device: str | None = None) -> Any:
    """Load a spaCy pipeline, a Hugging Face model, or an object from FILE.py:NAME."""
    name = os.fspath(model)
    if match := re.fullmatch(r"(.+\.py):(\w+)", name):
        return _import(*match.groups())
    path = Path(name)
    if (path / "config.cfg").is_file() or is_package(name):
        return load_saved(name, config=override_models(name, device=device))
    if path.suffix.lower() in _PICKLES:
        raise ValueError(
            f"'{name}' looks like a pickle, which can run any code, so it is not loaded. If "
            "you trust it, load it in a file of your own, and give that: model.py:estimator."
        )
    is_local = path.exists() or (len(path.parts) > 1 and Path(path.parts[0]).exists())
    if (path / "config.json").is_file() or (_HUB_NAME.fullmatch(name) and not is_local):
        return _load_transformer(name, follow_spacy(device or "auto"))
    raise ValueError(
        f"The classifier '{name}' is neither a spaCy pipeline, such as trained/model-best, "
        "nor a Hugging Face model, such as owner/name or a folder with config.json, nor a "
        "function, such as model.py:predict."
    )


def _import(file: str, attribute: str) -> Any:
    found = getattr(import_file(Path(file).stem, file), attribute, None)
    if not (callable(found) or hasattr(found, "predict")):
        raise ValueError(f"'{file}' has no function or model '{attribute}'.")
    return found


def _load_transformer(name: str, device: str) -> Any:
    from transformers import (
        AutoModelForSequenceClassification,
        TextClassificationPipeline,
    )

    from ..encoders.checkpoint import load_checkpoint
    from ..encoders.devices import check_settings, explaining_memory, resolve_device

    check_settings(device, "auto")
    checkpoint, missing = load_checkpoint(AutoModelForSequenceClassification, name)
    if missing:
        raise ValueError(
            f"'{name}' has no trained classification head (missing: {missing[0]}), so its "
            "labels would be random. Give a model that was fine-tuned to classify texts."
        )
    chosen = resolve_device(device)
    logging.getLogger(__name__).info("The classifier runs on %s in float32.", chosen)
    with explaining_memory(f"load '{name}'", "Free some, or give --device cpu."):
        return TextClassificationPipeline(
            model=checkpoint.model, tokenizer=checkpoint.tokenizer, device=chosen
        )
