"""Loading the models that `--classifier` names."""

import re
from pathlib import Path

import spacy
from spacy.util import import_file

from ..auditing.predictors import Classifier


def load_classifier(name: str) -> Classifier:
    """name (str): A pipeline's folder or package, or FILE.py:FUNCTION."""
    match = re.fullmatch(r"(.+\.py):(\w+)", name)
    if match is None:
        if not (Path(name, "config.cfg").is_file() or spacy.util.is_package(name)):
            raise ValueError(
                f"The classifier '{name}' is neither a spaCy pipeline, such as "
                "trained/model-best, nor a function, such as model.py:predict."
            )
        return spacy.load(name)
    file, attribute = match.groups()
    function = getattr(import_file(Path(file).stem, file), attribute, None)
    if not callable(function):
        raise ValueError(f"'{file}' has no function '{attribute}'.")
    classifier: Classifier = function
    return classifier
