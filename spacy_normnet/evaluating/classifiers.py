"""Call the user's classifiers, whatever their kind, and read their answers as labels."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from spacy.language import Language
from tqdm import tqdm

from ..classify.models.tasks import NOT_ENTAILMENT, to_two_way
from ..data.labelled import clean_label
from ..formats.rows import fold, show_columns
from ..pipeline.doc_inputs import make_input
from ..text.inputs import TextInput
from .loading import load_classifier

_BATCH = 16


class Estimator(Protocol):
    """A fitted scikit-learn estimator that takes texts."""

    def predict(self, texts: Any, /) -> Any: ...


Classifier = (
    Language | Estimator | Callable[[list[Any]], Iterable[Any]] | str | os.PathLike[str]
)


class Predictor:
    """Wraps a classifier so that it returns labels, spelt as in the data's `labels`.

    label_map (Mapping | None): The data's label for each of the model's.
    unknown (Counter[str]): The answers of the last call that the data lacks.
    """

    def __init__(
        self,
        name: str,
        classifier: Classifier,
        labels: Collection[str],
        label_map: Mapping[Any, Any] | None = None,
        device: str | None = None,
    ) -> None:
        self.name, self.unknown = name, Counter[str]()
        self._spellings = {fold(label): label for label in labels}
        self._map = {
            fold(clean_label(old)): clean_label(new)
            for old, new in (label_map or {}).items()
        }
        for label in self._map.values():
            if fold(label) not in self._spellings:
                raise ValueError(
                    f"The label map leads to {label!r:.40}, but the data's labels are "
                    f"{show_columns(sorted(labels))}. Put the model's label first."
                )
        if isinstance(classifier, str | os.PathLike):
            classifier = load_classifier(os.fspath(classifier), device)
        self._classifier = classifier
        self._has_fitted = False

    def __call__(self, items: Sequence[TextInput]) -> list[str]:
        if not items:
            return []
        answers = [self._read(answer) for answer in self._ask(items)]
        if len(answers) != len(items):
            raise ValueError(
                f"The classifier '{self.name}' got {len(items)} inputs, but gave "
                f"{len(answers)} answers."
            )
        self.unknown = Counter(x for x in answers if fold(x) not in self._spellings)
        self._has_fitted |= self.unknown.total() < len(answers)
        if not self._has_fitted:
            raise ValueError(
                f"The classifier '{self.name}' answers {show_columns(sorted(self.unknown))}, "
                f"but the data's labels are {show_columns(sorted(self._spellings.values()))}. "
                "Say which is which with --label-map MODEL_LABEL=DATA_LABEL, once for each "
                "label, or with label_map in Python."
            )
        return answers

    def _ask(self, items: Sequence[TextInput]) -> Iterable[Any]:
        classifier = self._classifier
        if isinstance(classifier, Language):
            docs = classifier.pipe(make_input(classifier, item) for item in items)
            return self._show_progress((doc.cats for doc in docs), len(items))
        if any(
            x.__module__.startswith("transformers.pipe")
            for x in type(classifier).__mro__
        ):
            return self._ask_transformers(classifier, items)
        # Keras models and the like have `predict` too, but are meant to be called.
        if hasattr(classifier, "predict") and not callable(classifier):
            return self._ask_estimator(classifier, items)
        if not callable(classifier):
            raise TypeError(
                f"The classifier '{self.name}' is a {type(classifier).__name__}. Give a spaCy "
                "or transformers pipeline, a fitted estimator, a function or a model's name."
            )
        answers = classifier([item.to_plain() for item in items])
        if not isinstance(answers, Iterable) or isinstance(answers, str | Mapping):
            raise ValueError(
                f"The classifier '{self.name}' returns {answers!r:.40}. Return a list with "
                "an answer for each input."
            )
        return answers

    def _ask_estimator(
        self, estimator: Any, items: Sequence[TextInput]
    ) -> Iterable[Any]:
        try:
            return list(estimator.predict([item.joined for item in items]))
        except (ValueError, AttributeError) as error:
            raise ValueError(
                f"The estimator '{self.name}' cannot predict from a list of texts. Give a "
                "fitted Pipeline that begins with a vectorizer, or a function that calls "
                f"the estimator.\nCause: {error!r:.200}"
            ) from error

    def _ask_transformers(self, pipeline: Any, items: Sequence[TextInput]) -> list[Any]:
        from transformers import TextClassificationPipeline

        from ..encoders.checkpoint import Checkpoint

        if not isinstance(pipeline, TextClassificationPipeline):
            raise ValueError(
                f"The classifier '{self.name}' is a {type(pipeline).__name__}. Give one "
                "for 'text-classification', or a function that calls this one."
            )
        tokenizer: Any = pipeline.tokenizer
        can_pad = None not in (
            tokenizer.pad_token_id,
            pipeline.model.config.pad_token_id,
        )
        # Batches of similar lengths need little padding.
        order = sorted(range(len(items)), key=lambda i: len(items[i].joined))
        inputs: Any = (_for_transformers(items[i]) for i in order)
        answers = pipeline(
            inputs,
            batch_size=_BATCH if can_pad else 1,
            truncation=True,
            max_length=min(Checkpoint(pipeline.model, tokenizer).max_length, 2**20),
        )
        by_row = dict(zip(order, self._show_progress(answers, len(items)), strict=True))
        return [by_row[i] for i in range(len(items))]

    def _show_progress(self, answers: Iterable[Any], total: int) -> Iterable[Any]:
        yield from tqdm(answers, self.name, total, unit=" rows", delay=2, mininterval=1)

    def _read(self, answer: Any) -> str:
        """Read a label, scores by label or by position, or one or more {label, score}."""
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        try:
            if isinstance(answer, list | tuple):
                answer = _to_scores(answer)
            elif isinstance(answer, Mapping) and "label" in answer:
                is_score = "label" in self._spellings and not isinstance(
                    answer["label"], str
                )
                answer = answer if is_score else answer["label"]
            if isinstance(answer, Mapping):
                answer = self._best(answer)
        except (TypeError, KeyError):
            raise ValueError(
                f"The classifier '{self.name}' answers {answer!r:.60}. Return a label, a "
                "dict of scores by label, or {'label': ..., 'score': ...} for each input."
            ) from None
        return self._spell(answer)

    def _best(self, scores: Mapping[Any, float]) -> Any:
        if not scores:
            raise ValueError(
                f"The classifier '{self.name}' gave no scores. A pipeline must set "
                "doc.cats, and its task must fit the data: texts, pairs or aspects."
            )
        if NOT_ENTAILMENT in self._spellings and not self._map:
            scores = to_two_way({fold(str(x)): y for x, y in scores.items()})
        return max(scores, key=scores.__getitem__)

    def _spell(self, answer: Any) -> str:
        label = clean_label(answer)
        label = self._map.get(fold(label), label)
        return self._spellings.get(fold(label), label)


def _to_scores(answer: Sequence[Any]) -> Mapping[Any, float]:
    if all(isinstance(x, Mapping) for x in answer):
        return {x["label"]: x["score"] for x in answer}
    if len(answer) == 2 and isinstance(answer[0], str):
        return {answer[0]: answer[1] + 0}
    if len(answer) == 1:
        return {answer[0]: 1.0}
    return {i: x + 0 for i, x in enumerate(answer)}


def _for_transformers(item: TextInput) -> str | dict[str, str]:
    second = item.text[slice(*item.aspect)] if item.aspect else item.pair
    return item.text if second is None else {"text": item.text, "text_pair": second}
