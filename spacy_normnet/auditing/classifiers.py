"""Load the user's classifiers, pipelines or functions, and call them for labels."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.util import import_file
from tqdm import tqdm

from ..base.doc_inputs import make_input
from ..classify.models.tasks import NOT_ENTAILMENT, to_two_way
from ..formats.labelled import clean_label
from ..formats.rows import fold
from ..inputs import TextInput

Classifier = Language | Callable[[list[Any]], Iterable[Any]]
Predictor = Callable[[Sequence[TextInput]], list[str]]


def make_predictor(
    name: str, classifier: Classifier, labels: Collection[str]
) -> Predictor:
    """Wrap a classifier so that it returns labels, spelt as in the data's `labels`."""
    spellings = {fold(label): label for label in labels}

    def to_label(answer: Any) -> str:
        if isinstance(answer, Mapping):
            if not answer:
                raise ValueError(
                    f"The classifier '{name}' gave no scores. A pipeline must set "
                    "doc.cats, and its task must fit the data: texts, pairs or aspects."
                )
            scores = to_two_way(answer) if NOT_ENTAILMENT in labels else answer
            answer = max(scores, key=scores.__getitem__)
        label = clean_label(answer)
        return spellings.get(fold(label), label)

    def predict(items: Sequence[TextInput]) -> list[str]:
        if not items:
            return []
        answers = [to_label(answer) for answer in _ask(classifier, items, name)]
        if len(answers) != len(items):
            raise ValueError(
                f"The classifier '{name}' got {len(items)} inputs, but gave "
                f"{len(answers)} answers."
            )
        if not any(answer in labels for answer in answers):
            raise ValueError(
                f"The classifier '{name}' answers {answers[0]!r:.40}, but the data's "
                f"labels are {', '.join(sorted(labels)[:12])}."
            )
        return answers

    return predict


def _ask(
    classifier: Classifier, items: Sequence[TextInput], name: str
) -> Iterable[Any]:
    if isinstance(classifier, Language):
        docs = classifier.pipe(make_input(classifier, item) for item in items)
        bar = tqdm(docs, name, len(items), unit=" rows", delay=2, mininterval=1)
        return (doc.cats for doc in bar)
    return classifier([_plain(item) for item in items])


def _plain(item: TextInput) -> str | tuple[str, str] | tuple[str, int, int]:
    if item.pair is not None:
        return item.text, item.pair
    return item.text if item.aspect is None else (item.text, *item.aspect)


def load_classifier(name: str) -> Classifier:
    """Load a pipeline from a folder or package, or a function from FILE.py:FUNCTION."""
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
