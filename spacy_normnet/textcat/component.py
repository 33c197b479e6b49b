"""The spaCy component that sets `doc.cats` with a `Classifier`, and its four factories."""

import math
import traceback
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model, Optimizer

from ..base.doc_inputs import make_input, read_input
from ..base.inputs import TextInput, fold_text
from ..base.pipe import DEFAULT_MODEL, BasePipe, read_cfg, write_cfg
from .architectures import get_classifier
from .inputs import check_kind, check_stand_ins, read_features, read_kind
from .scorer import score_cats
from .tasks import Classifier

if TYPE_CHECKING:
    from .linear import LinearClassifier
    from .pretrained import PretrainedClassifier

FORMAT_VERSION = 1

# True or False once a model from `train` has run. Other classifiers cannot tell.
UNFAMILIAR = "normnet_unfamiliar"
Doc.set_extension(UNFAMILIAR, default=None, force=True)


class ClassifierPipe(BasePipe):
    """Classifies a doc's raw or normalized text, and sets `doc.cats`.

    Create it with `nlp.add_pipe`, by one of four factories that differ in their model:

    - "plm_prompt": a masked LM fills a template with a label's word (the paper's PLMPrompt).
    - "plm_tuning": a new head on a pretrained encoder (the paper's PLMTuning).
    - "linear_classifier": TF-IDF and logistic regression.
    - "embedding_classifier": the same, plus the vectors of an encoder.

    `spacy train` trains the first two. Only `spacy_normnet.train` fits the last two. They
    are less sure of text that is unlike their training rows, and then set
    `doc._.normnet_unfamiliar`.

    nlp (Language): The pipeline.
    name (str): The component's name.
    model (Model): The classifier. Its `task` is "text", "aspect", "paraphrase" or
        "inference". See `textcat.architectures` for the other settings.
    normalized (bool): Read the output of an earlier `normnet` component.
    stand_ins (list[str] | None): With `normalized`, placeholder nouns to read in place
        of slots.
    consistency (float): Without `normalized`, train on each doc both raw and normalized,
        with a loss of this weight that makes the two agree. Prediction reads raw text.
    RETURNS (ClassifierPipe): The component. It has no labels until it is trained.

    Example:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> prompt = nlp.add_pipe("plm_prompt", config={"model": {"task": "aspect"}})
        >>> prompt.input_kind, prompt.is_trainable, prompt.labels
        ('aspect', True, ())

        >>> from spacy_normnet import train
        >>> labels = enumerate(["good", "bad"] * 20)
        >>> rows = [{"text": f"Meal {i} was {x}.", "label": x} for i, x in labels]
        >>> nlp = train(rows, learner="linear", hide="none")
        >>> cats = nlp("The soup was good.").cats
        >>> max(cats, key=cats.get)
        'good'
    """

    _consistency = 0.0
    familiarity: Sequence[float] | None = None

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: Model,
        normalized: bool,
        stand_ins: list[str] | None,
        consistency: float = 0.0,
    ) -> None:
        if consistency < 0 or (consistency and normalized):
            raise ValueError(
                "consistency is a positive weight, for a classifier that predicts from raw "
                "text. Set it to 0, or set normalized to false."
            )
        if stand_ins is not None:
            check_stand_ins(stand_ins)
        self.name = name
        self.model = model
        self._nlp = nlp
        self._classifier = get_classifier(model)
        self._needs = self._classifier.task.needs
        self._normalized = normalized
        self._stand_ins = stand_ins if normalized or consistency else None
        self._consistency = consistency
        self.temperatures: list[float] | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return self._classifier.labels

    @property
    def label_data(self) -> tuple[str, ...]:
        return self.labels

    @property
    def multi_label(self) -> bool:
        """Whether a doc has any number of labels: those with a score of 0.5 or more."""
        return self._classifier.multi_label

    @property
    def input_kind(self) -> str:
        """What the model classifies: "text", "pair" or "aspect"."""
        return self._needs or "text"

    @property
    def is_trainable(self) -> bool:
        return hasattr(self._classifier, "learn")

    def adopt(
        self,
        classifier: Classifier,
        temperatures: list[float],
        familiarity: Sequence[float] | None = None,
    ) -> None:
        """Use a fitted classifier of the configured kind, with its calibration.

        familiarity (Sequence[float] | None): A `Familiarity`, for a model with a profile.
        """
        self._classifier = self.model.attrs["classifier"] = classifier
        self.temperatures, self.familiarity = temperatures, familiarity

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Load the pretrained model, for the given labels or else those of the examples."""
        if nlp is not None:
            reads_slots = self._normalized or self._consistency > 0
            check_training_config(nlp, self.name, reads_slots)
        self._check_references(islice(get_examples(), 1))
        if not labels:
            labels = sorted({x for eg in get_examples() for x in eg.reference.cats})
        if len(labels) < (1 if self.multi_label else 2):
            raise ValueError(
                f"'{self.name}' needs at least two labels in its examples' doc.cats, but "
                f"found {labels}. `spacy-normnet convert` makes such examples."
            )
        self._classifier.initialize(labels)
        self.temperatures = None

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Train on a batch of examples, skipping those that are not annotated."""
        self._require_labels()
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        if not (labelled := self._labelled(examples)):
            return losses
        self._check_references(labelled)
        self.temperatures = None  # They were fitted to the weights that now change.
        docs = [eg.predicted for eg in labelled]
        items = [self._read(x, self._normalized) for x in docs]
        variants = [self._read(x, True) for x in docs if self._consistency]
        gold = [self._gold(eg.reference) for eg in labelled]
        loss = self._trainable.learn(items, gold, drop, variants, self._consistency)
        losses[self.name] += loss / len(items)
        if sgd is not None:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        """Step torch's AdamW with the settings and the current rate of `sgd`."""
        from ..models.fine_tuning import Step

        step = Step(sgd.learn_rate, (sgd.b1, sgd.b2), sgd.eps, sgd.L2, sgd.grad_clip)
        self._trainable.step(step)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        """Return spaCy's `cats_*` scores and `cats_accuracy` for the annotated examples."""
        labelled = self._labelled(examples)
        # `spacy evaluate` hands the pipeline bare texts, without pair or aspect.
        bare = [eg for eg in labelled if read_kind(eg.predicted) is None]
        bare = [eg for eg in bare if self._needs or read_kind(eg.reference)]
        docs = [make_input(self._nlp, read_input(eg.reference)) for eg in bare]
        for doc in docs:
            check_kind(doc, self._needs, self.name)
        if self._normalized and docs:
            names = self._nlp.pipe_names
            docs = list(self._nlp.pipe(docs, disable=names[names.index(self.name) :]))
        for example, doc in zip(bare, self.pipe(docs), strict=True):
            example.predicted.cats.update(doc.cats)
        return score_cats(labelled, self.labels, self.multi_label)

    def _save(self, folder: Path, exclude: Collection[str]) -> None:
        if self.labels:
            self._classifier.save(folder / "model")
        state: dict[str, Any] = {
            "labels": self.labels,
            "temperatures": self.temperatures,
        }
        if self.familiarity:
            state["familiarity"] = self.familiarity
        write_cfg(folder, FORMAT_VERSION, **state, **self._identity)

    def _load(self, folder: Path, exclude: Collection[str]) -> None:
        state = read_cfg(folder, FORMAT_VERSION, "classifier")
        for key, wanted in self._identity.items():
            if state.get(key, wanted) != wanted:
                raise ValueError(
                    f"The saved classifier's {key} is '{state[key]}', but the config asks "
                    f"for '{wanted}'. Leave its @architectures and task as they were saved."
                )
        self.temperatures = state.get("temperatures")
        self.familiarity = state.get("familiarity")
        if state["labels"]:
            self._classifier.initialize(state["labels"], folder / "model")

    def _annotate(self, docs: Sequence[Doc]) -> None:
        """Set `doc.cats` on each doc that has any text."""
        self._require_labels()
        if self._needs and not all(map(read_kind, docs)) and _is_evaluating():
            docs = list(filter(read_kind, docs))  # `score` predicts the others.
        items = [self._read(x, self._normalized) for x in docs]
        has_text = [bool(fold_text(item.joined)) for item in items]
        if not (docs := list(compress(docs, has_text))):
            return
        items = list(compress(items, has_text))
        if self.familiarity:
            rows = self._predict_softened(items, docs)
        else:
            rows = np.array(self.model.predict(items))
        if self.temperatures:
            from ..base.metrics import calibrate

            rows = calibrate(rows, self.temperatures, self.multi_label)
        for doc, row in zip(docs, rows.tolist(), strict=True):
            doc.cats.update(zip(self.labels, row, strict=True))

    def _predict_softened(self, items: list[TextInput], docs: list[Doc]) -> np.ndarray:
        """Return probabilities that are flatter for unfamiliar docs, and mark those docs."""
        from .familiarity import Familiarity
        from .linear import to_probabilities

        model = cast("LinearClassifier", self._classifier)
        assert self.familiarity
        assert model.profile
        usual, reading = Familiarity(*self.familiarity), model.read(items)
        similarities = model.profile.compare(reading.features)
        for doc, flag in zip(docs, usual.is_unfamiliar(similarities), strict=True):
            doc._.set(UNFAMILIAR, bool(flag))
        probabilities = to_probabilities(reading.logits, self.multi_label)
        return usual.soften(probabilities, similarities, self.multi_label)

    @property
    def _identity(self) -> dict[str, str]:
        """The settings that a saved classifier must share with the config that loads it."""
        return {"kind": self._classifier.kind, "task": self._classifier.task.name}

    @property
    def _trainable(self) -> "PretrainedClassifier":
        return cast("PretrainedClassifier", self._classifier)

    def _read(self, doc: Doc, normalized: bool) -> TextInput:
        check_kind(doc, self._needs, self.name)
        stand_ins = self._stand_ins if normalized else None
        return read_features(doc, self._needs, normalized, stand_ins)

    def _check_references(self, examples: Iterable[Example]) -> None:
        """Refuse examples whose gold doc has a pair or an aspect that the task cannot read."""
        for example in examples:
            if read_kind(example.reference) is not None:
                check_kind(example.reference, self._needs, self.name)

    def _labelled(self, examples: Iterable[Example]) -> list[Example]:
        """Keep the annotated examples. With `multi_label`, all of their labels may be 0."""
        if self.multi_label:
            return [eg for eg in examples if eg.reference.cats]
        return [eg for eg in examples if any(eg.reference.cats.values())]

    def _gold(self, doc: Doc) -> list[float]:
        """Return the target for each label: a distribution, unless `multi_label` is set."""
        if self.multi_label:  # As for spaCy's own, a label that is left out is unknown.
            return [doc.cats.get(label, math.nan) for label in self.labels]
        gold = [doc.cats.get(label, 0.0) for label in self.labels]
        if not any(gold):
            raise ValueError(
                f"'{self.name}' has the labels {list(self.labels)}, but the example "
                f"{doc.text[:40]!r} has '{max(doc.cats, key=doc.cats.__getitem__)}'."
            )
        if sum(value >= 1 for value in gold) > 1:
            raise ValueError(
                f"'{self.name}' chooses one label, but the example {doc.text[:40]!r} has "
                "several. Use plm_tuning with model.multi_label = true."
            )
        return [value / sum(gold) for value in gold]

    def _require_labels(self) -> None:
        if not self.labels:
            raise ValueError(
                f"'{self.name}' is not initialized. Train it with `spacy train`, or call "
                "its initialize method."
            )


def check_training_config(nlp: Language, name: str, normalized: bool) -> None:
    """Catch `spacy train` settings that would silently harm the classifier `name`."""
    training = nlp.config.interpolate()["training"]
    # spaCy evaluates at each multiple of eval_frequency, but not when the steps run out.
    steps, frequency = training["max_steps"], training["eval_frequency"]
    if frequency and (rest := steps % frequency):
        warnings.warn(
            f"The last {rest} of {steps} steps cannot reach model-best. Set "
            f"training.eval_frequency, now {frequency}, to a divisor of max_steps.",
            stacklevel=1,
        )
    if not normalized:
        return
    # Without `ner`, say, training would see other slots than prediction.
    annotating = training["annotating_components"]
    for earlier in nlp.component_names[: nlp.component_names.index(name)]:
        if earlier in training["frozen_components"] and earlier not in annotating:
            raise ValueError(
                f"'{earlier}' runs before '{name}' in prediction, so it must in training. "
                "Add it to annotating_components."
            )


def _is_evaluating() -> bool:
    """Check whether `nlp.evaluate` is running, by looking at the call stack.

    No setting can say this. `spacy evaluate` always reads its data with spaCy's own reader,
    which drops pairs and aspects, and it passes the components no argument. Its bare docs
    must be let through, though the same docs are refused in ordinary use.
    """
    code = Language.evaluate.__code__
    return any(frame.f_code is code for frame, _ in traceback.walk_stack(None))


def _register(factory: str, architecture: str, **model: str) -> Callable:
    """Register `ClassifierPipe` as a factory whose default model is this architecture."""
    model = {"@architectures": architecture, **model, "task": "text"}
    return Language.factory(
        factory,
        default_config={
            "normalized": False,
            "stand_ins": None,
            "consistency": 0.0,
            "model": model,
        },
        assigns=["doc.cats"],
        default_score_weights={"cats_accuracy": 1.0, "cats_macro_f": 0.0},
        func=ClassifierPipe,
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
make_embedding_classifier = _register(
    "embedding_classifier", "spacy-normnet.EmbeddingClassifier.v1"
)
