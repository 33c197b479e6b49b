"""The two learners of `train`. Each fits a pipeline with one component."""

import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from tqdm import tqdm

from ..classify.architectures import get_classifier
from ..classify.models.linear import LinearClassifier
from ..classify.paper.schedules import warmup_decay
from ..pipeline.loading import fingerprint, save_pipeline
from ..stats.measures import Array, macro_f1, score
from ..system.files import replacing_file
from ..text.inputs import TextInput
from .data import Example

COMPONENT = "classifier"
DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

BATCH_ROWS = 16
_PASSES = 2
_FEWEST_STEPS = 100
_MAX_LENGTH = 256
_DROPOUT = 0.1
# A weaker penalty leans more on rare words, so it must win by this much macro F1.
_PENALTIES, _WORTH_WEAKER = (2.0, 16.0), 0.01


class Model(ABC):
    """A fitted classifier."""

    @abstractmethod
    def to_pipeline(self) -> Language:
        """Give a pipeline that has the classifier as its one component."""

    @abstractmethod
    def predict(self, examples: Sequence[Example], labels: Sequence[str]) -> Array:
        """Give [rows, labels] probabilities. A label that training lacked gets 0."""


class Learner(ABC):
    """Fits models to the examples of one task.

    style (str): How the phrases that it must not see are best written.
    """

    style: str

    def __init__(self, lang: str, task: str) -> None:
        self._lang, self._task = lang, task

    @abstractmethod
    def fit(
        self, examples: Sequence[Example], hidden: Sequence[TextInput], title: str
    ) -> Model:
        """Fit a model. If `hidden` has a form of each row, it is used half of the time."""


class LinearLearner(Learner):
    """TF-IDF and logistic regression."""

    # A stand-in word would take the phrase's weight, and never come in prediction.
    style = "nothing"

    inverse_penalty = _PENALTIES[0]

    def tune(self, train: Sequence[Example], held_out: Sequence[Example]) -> None:
        """Choose the penalty on raw text. All ways of hiding then use it."""
        if not held_out or len({example.label for example in train}) < 2:
            return
        labels = sorted({example.label for example in (*train, *held_out)})
        gold = np.array([labels.index(example.label) for example in held_out])
        scores = []
        for penalty in _PENALTIES:
            self.inverse_penalty = penalty
            predicted = self.fit(train, (), "").predict(held_out, labels).argmax(1)
            scores.append(score(macro_f1(gold, predicted), len(gold)))
        self.inverse_penalty = _PENALTIES[scores[1] > scores[0] + _WORTH_WEAKER]

    def fit(
        self, examples: Sequence[Example], hidden: Sequence[TextInput], title: str
    ) -> Model:
        items, labels = [x.item for x in examples], [x.label for x in examples]
        classifier = LinearClassifier(self._task)
        classifier.fit(items, labels, hidden, self.inverse_penalty)
        return _LinearModel(classifier, self._lang, self._task)


class TransformerLearner(Learner):
    """Fine-tunes an encoder with `plm_tuning`. Finished models are kept in a folder."""

    def __init__(
        self, lang: str, task: str, encoder: str, steps: int, seed: int, folder: Path
    ) -> None:
        super().__init__(lang, task)
        self.style = "words" if lang == "en" else "letters"
        self.steps = steps
        self._encoder, self._seed, self._folder = encoder, seed, folder
        self._start(
            ["a", "b"]
        )  # An encoder that cannot load should fail before the parsing.

    def with_steps(self, steps: int) -> "TransformerLearner":
        """Make a learner that trains for another number of steps."""
        other = copy(self)
        other.steps = steps
        return other

    def fit(
        self, examples: Sequence[Example], hidden: Sequence[TextInput], title: str
    ) -> Model:
        encoder = fingerprint(self._encoder, None, self._encoder)
        folder = self._folder / _digest(
            encoder,
            self._lang,
            self.steps,
            self._seed,
            [x[:2] for x in examples],
            hidden,
        )
        if not folder.exists():
            save_pipeline(self._train(examples, hidden, title), folder)
        return _SavedModel(folder)

    def _start(self, labels: Sequence[str]) -> Language:
        import torch

        nlp = _blank(
            self._lang,
            "plm_tuning",
            task=self._task,
            name=self._encoder,
            max_length=_MAX_LENGTH,
            mean_pooling=True,  # Sentence encoders were trained for it.
        )
        torch.manual_seed(self._seed)
        _classifier(nlp).initialize(labels)
        return nlp

    def _train(
        self, examples: Sequence[Example], hidden: Sequence[TextInput], title: str
    ) -> Language:
        from ..classify.models.base import Step

        counts = Counter(example.label for example in examples)
        labels = sorted(counts)
        weights = {x: len(examples) / len(labels) / counts[x] for x in labels}
        nlp = self._start(labels)
        classifier = _classifier(nlp)
        classifier.trains_words = False
        # Wider encoders need smaller rates: 1.4e-4 for MiniLM, 5e-5 for BERT-base.
        width = classifier.checkpoint.model.config.hidden_size
        rates = islice(
            warmup_decay(min(1e-3, 5e-5 * (768 / width) ** 1.5), self.steps), self.steps
        )
        rows, coin = (
            _shuffle_forever(len(examples), self._seed),
            random.Random(self._seed),
        )
        for rate in tqdm(
            rates, title, self.steps, unit=" steps", delay=2, mininterval=1
        ):
            batch = list(islice(rows, BATCH_ROWS))
            items = [
                hidden[i] if hidden and coin.random() < 0.5 else examples[i].item
                for i in batch
            ]
            gold = [
                [weights[x] * (x == examples[i].label) for x in labels] for i in batch
            ]
            classifier.learn(items, gold, _DROPOUT)
            classifier.step(Step(rate, (0.9, 0.999), 1e-8, 0.01, 1.0))
        return nlp


def count_steps(rows: int) -> int:
    """Choose how long to fine-tune on so many rows."""
    return max(_FEWEST_STEPS, _PASSES * rows // BATCH_ROWS)


class _LinearModel(Model):
    def __init__(self, classifier: LinearClassifier, lang: str, task: str) -> None:
        self._classifier, self._lang, self._task = classifier, lang, task

    def to_pipeline(self) -> Language:
        nlp = _blank(self._lang, "linear_classifier", task=self._task)
        with TemporaryDirectory() as folder:
            self._classifier.save(Path(folder))
            _classifier(nlp).initialize(self._classifier.labels, Path(folder))
        return nlp

    def predict(self, examples: Sequence[Example], labels: Sequence[str]) -> Array:
        return _predict(self._classifier, examples, labels)


class _SavedModel(Model):
    """A model on disk, which is loaded when needed and keeps its predictions beside it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def to_pipeline(self) -> Language:
        return spacy.load(self._folder)

    def predict(self, examples: Sequence[Example], labels: Sequence[str]) -> Array:
        key = _digest(self._folder.name, [example.item for example in examples], labels)
        file = self._folder.with_name(f"{key}.npy")
        if not file.exists():
            scores = _predict(_classifier(self.to_pipeline()), examples, labels)
            with replacing_file(file) as stream:
                np.save(stream, scores)
        return np.asarray(np.load(file, allow_pickle=False))


def _predict(
    classifier: Any, examples: Sequence[Example], labels: Sequence[str]
) -> Array:
    scores = np.zeros((len(examples), len(labels)))
    columns = [labels.index(label) for label in classifier.labels]
    scores[:, columns] = classifier.predict([example.item for example in examples])
    return scores


def _blank(lang: str, factory: str, **model: Any) -> Language:
    nlp = spacy.blank(lang)
    nlp.add_pipe(factory, COMPONENT, config={"model": model})
    return nlp


def _classifier(nlp: Language) -> Any:
    component: Any = nlp.get_pipe(COMPONENT)
    return get_classifier(component.model)


def _shuffle_forever(size: int, seed: int) -> Iterator[int]:
    chooser = random.Random(seed)
    while True:
        yield from chooser.sample(range(size), size)


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
