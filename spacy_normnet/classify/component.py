"""The component behind `plm_prompt`, `plm_tuning` and `linear_classifier`."""

import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, Optimizer

from ..pipeline.config import DEFAULT_MODEL
from ..pipeline.doc_inputs import make_input, read_input
from ..pipeline.pipe import BasePipe, read_cfg, write_cfg
from ..text.inputs import TextInput
from .architectures import get_classifier
from .features import has_input, read_features
from .paper.stand_ins import check_stand_ins
from .scorer import score_cats

FORMAT_VERSION = 1


class Learner(BasePipe):
    """Sets `doc.cats` from a doc's raw or normalized text.

    Create it with `nlp.add_pipe`; the constructor is internal.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: Model,
        normalized: bool,
        stand_ins: list[str] | None,
    ) -> None:
        if stand_ins is not None:
            check_stand_ins(stand_ins)
        self.name = name
        self.model = model
        self._nlp = nlp
        self._classifier = get_classifier(model)
        self._needs = self._classifier.task.needs
        self._normalized = normalized
        self._stand_ins = stand_ins if normalized else None

    @property
    def labels(self) -> tuple[str, ...]:
        return self._classifier.labels

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    @property
    def is_trainable(self) -> bool:
        return hasattr(self._classifier, "learn")

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Load the pretrained model, for the given labels or else those of the examples."""
        if nlp is not None:
            _check_last_evaluation(nlp)
            if self._normalized:
                _check_annotating(nlp, self.name)
        if self._needs is None:
            _check_plain(next(iter(get_examples()), None), self.name)
        found = labels or sorted(
            {x for eg in get_examples() for x in eg.reference.cats}
        )
        if len(found) < 2:
            raise ValueError(
                f"'{self.name}' needs at least two labels in its examples' doc.cats, but "
                f"found {found}. `spacy-normnet convert` makes such examples."
            )
        self._classifier.initialize(found)

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Train on a batch of examples, skipping those without a label."""
        self._require_labels()
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        labelled = [eg for eg in examples if any(eg.reference.cats.values())]
        if not labelled:
            return losses
        self._require_inputs([eg.predicted for eg in labelled])
        items = [self._read(eg.predicted) for eg in labelled]
        gold = [self._gold(eg.reference) for eg in labelled]
        losses[self.name] += self._classifier.learn(items, gold, drop) / len(items)
        if sgd is not None:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        """Step torch's AdamW with the settings and the current rate of `sgd`."""
        from .models.base import Step

        self._classifier.step(
            Step(sgd.learn_rate, (sgd.b1, sgd.b2), sgd.eps, sgd.L2, sgd.grad_clip)
        )

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        labelled = [eg for eg in examples if any(eg.reference.cats.values())]
        if not labelled:
            return {}
        # `spacy evaluate` hands the pipeline bare texts, without pair or aspect.
        bare = [eg for eg in labelled if not has_input(eg.predicted, self._needs)]
        docs = [make_input(self._nlp, read_input(eg.reference)) for eg in bare]
        self._require_inputs(docs)
        if self._normalized:
            names = self._nlp.pipe_names
            docs = list(self._nlp.pipe(docs, disable=names[names.index(self.name) :]))
        for example, doc in zip(bare, self.pipe(docs), strict=True):
            example.predicted.cats = doc.cats
        return score_cats(labelled, self.labels)

    def _save(self, folder: Path, exclude: Collection[str]) -> None:
        if self.labels:
            self._classifier.save(folder / "model")
        write_cfg(folder, FORMAT_VERSION, kind=self.model.name, labels=self.labels)

    def _load(self, folder: Path, exclude: Collection[str]) -> None:
        state = read_cfg(folder, FORMAT_VERSION, "learner")
        if state["kind"] != self.model.name:
            raise ValueError(
                f"The saved learner is a {state['kind']}, but the config asks for a "
                f"{self.model.name}. Leave the model's @architectures as it was saved."
            )
        if state["labels"]:
            self._classifier.initialize(state["labels"], folder / "model")

    def _annotate(self, docs: Sequence[Doc]) -> None:
        self._require_labels()
        fit = [doc for doc in docs if has_input(doc, self._needs)]
        if len(fit) < len(docs):
            warnings.warn(
                f"'{self.name}' gives no cats to a Doc that make_{self._needs} has not "
                "made. Under `spacy evaluate` this is harmless: the scores are right.",
                stacklevel=1,
            )
        items = list(map(self._read, fit))
        for doc, row in zip(fit, self.model.predict(items), strict=True):
            doc.cats.update(zip(self.labels, row, strict=True))

    def _read(self, doc: Doc) -> TextInput:
        return read_features(doc, self._needs, self._normalized, self._stand_ins)

    def _gold(self, doc: Doc) -> list[float]:
        for label, value in doc.cats.items():
            if value and label not in self.labels:
                raise ValueError(
                    f"'{self.name}' has the labels {list(self.labels)}, but the example "
                    f"{doc.text[:40]!r} has '{label}'."
                )
        total = sum(doc.cats.values())
        return [doc.cats.get(label, 0.0) / total for label in self.labels]

    def _require_labels(self) -> None:
        if not self.labels:
            raise ValueError(
                f"'{self.name}' is not initialized. Train it with `spacy train`, or call "
                "its initialize method."
            )

    def _require_inputs(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if not has_input(doc, self._needs):
                raise ValueError(
                    f"The task of '{self.name}' needs the {self._needs} of "
                    f"{doc.text[:40]!r}, which has none. Make the data with `spacy-normnet "
                    "convert`, and read it with 'spacy-normnet.Corpus.v1'."
                )


def _check_last_evaluation(nlp: Language) -> None:
    """Warn if the last training steps will not be evaluated.

    spaCy evaluates at each multiple of eval_frequency, but not when the steps run out.
    """
    training = nlp.config.interpolate()["training"]
    steps, frequency = training["max_steps"], training["eval_frequency"]
    if frequency and (rest := steps % frequency):
        warnings.warn(
            f"The last {rest} of {steps} steps cannot reach model-best. Set "
            f"training.eval_frequency, now {frequency}, to a divisor of max_steps.",
            stacklevel=1,
        )


def _check_plain(example: Example | None, name: str) -> None:
    for needs, task in (("aspect", "aspect"), ("pair", "paraphrase or inference")):
        if example is not None and has_input(example.reference, needs):
            warnings.warn(
                f"The examples have {needs}s, but '{name}' reads each as one plain text. "
                f"Set its model.task to {task}.",
                stacklevel=1,
            )


def _check_annotating(nlp: Language, name: str) -> None:
    """Require the frozen components before a learner to annotate in training.

    Without `ner`, say, training would see other slots than prediction, silently.
    """
    training = nlp.config.interpolate()["training"]
    annotating = training["annotating_components"]
    for earlier in nlp.component_names[: nlp.component_names.index(name)]:
        if earlier in training["frozen_components"] and earlier not in annotating:
            raise ValueError(
                f"'{earlier}' runs before '{name}' in prediction, so it must in training. "
                "Add it to annotating_components."
            )


def _register(factory: str, architecture: str, **model: str) -> Callable[..., Learner]:
    model = {"@architectures": architecture, **model, "task": "text"}
    return Language.factory(
        factory,
        default_config={"normalized": False, "stand_ins": None, "model": model},
        assigns=["doc.cats"],
        default_score_weights={"cats_accuracy": 1.0, "cats_macro_f": 0.0},
        func=Learner,
    )


make_plm_prompt = _register(
    "plm_prompt", "spacy-normnet.PromptClassifier.v1", name=DEFAULT_MODEL
)
make_plm_tuning = _register(
    "plm_tuning", "spacy-normnet.HeadClassifier.v1", name=DEFAULT_MODEL
)
make_linear_classifier = _register(
    "linear_classifier", "spacy-normnet.LinearClassifier.v1"
)
