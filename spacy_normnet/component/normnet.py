"""The `normnet` component: replace the noun phrases that a masked LM cannot predict.

Noun phrases such as "Changsha" or "the pastrami" differ from one data set to the next,
while the words around them stay much the same. A model that relies on them does badly on
new data. NormNet finds such phrases and writes neutral *slots* in their place:

    Great food, but we flew to Changsha for it.
    Great "A", but we flew to "B" for it.

It takes three steps, which `NormNet._annotate` runs:

1. **Find** the noun chunks (`finder.py`). Chunks with the same text are one *phrase*.

2. **Score** each phrase (`models/scoring/`). Mask all of its occurrences at once, so that
   one cannot give another away, and let a masked language model (LM) predict them. The
   phrase's *variability* is the mean negative log-likelihood of its n masked word pieces
   w_1 ... w_n, in nats. This is Equation 1 of the paper:

       variability = -(1 / n) * sum_i log P(w_i | the text with the phrase masked)

   Above, "we" follows from its context and scores about 2. "Changsha" scores about 12.

3. **Replace** each phrase whose variability exceeds a threshold (`replacer.py`). A rule
   chooses the words that go, by default the head noun and its compounds, so that "Great"
   stays. `doc.text` never changes: the results are extension attributes (`extensions.py`),
   and `doc._.slots` can put the phrases back (`slots/`).

The scale of the scores depends on the masked LM, so the threshold is a quantile. As in the
paper, `NormNet.calibrate` sets it so that 70% of a corpus's named entities score above it.

This file has those steps first, then calibration, saving and loading, and the factory.
"""

import json
import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from spacy.lang.en import English
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch
from thinc.api import Model

from ..base.pipe import (
    DEFAULT_MODEL,
    BasePipe,
    StartedBatch,
    read_cfg,
    run_components,
    write_cfg,
)
from ..base.streams import read_ahead
from ..base.user_data import Protection
from ..models.scoring.passages import PhraseScores, get_speed
from .architectures import Request, get_scorer
from .extensions import ASSIGNS, register_slots
from .finder import Finder, Found, make_passage, move_scores, spread_scores
from .phrases.span_getters import SpanGetter, get_noun_chunks, get_rule
from .replacer import Replacer

FORMAT_VERSION = 1

# docs/reference/component.md explains each key. The model's name depends on the language.
DEFAULT_CONFIG: dict[str, Any] = {
    "threshold": None,
    "replace": "core",
    "speed": "auto",
    "truecase": True,
    "slot_format": '"{name}"',
    "protected_phrases": [],
    "protected_spans_key": "protected",
    "get_spans": {"@misc": "spacy-normnet.NounChunks.v1"},
    "model": {
        "@architectures": "spacy-normnet.MaskedLMScorer.v1",
        "revision": None,
        "device": "auto",
        "precision": "auto",
    },
}

MULTILINGUAL_MODEL = "google-bert/bert-base-multilingual-cased"
_ENGLISH_MODELS = re.compile(
    r"(distil)?(bert|roberta)-(base|large)(-(un)?cased)?|ModernBERT-(base|large)"
)

# Calibration refuses fewer scores than the first number, and warns below the second.
MIN_SCORES = 10
STEADY_SCORES = 100


class NormNet(BasePipe):
    """The `normnet` component, which replaces unpredictable noun phrases with slots.

    Create it with `nlp.add_pipe("normnet", config=...)`, after the parser and the tagger.
    The constructor is internal; its arguments after `name` are the keys of the config.

    nlp (Language): The pipeline.
    name (str): The component's name in the pipeline.
    model (Model): The scorer, by default "spacy-normnet.MaskedLMScorer.v1".
    get_spans (Callable[[Doc], Iterable[Span]]): Finds the phrases, by default noun chunks.
    threshold (float | None): Phrases with a higher variability are replaced. None takes
        the calibrated threshold, or else the one that is shipped for the masked LM.
    replace (str): The rule that chooses which words go: "core", "noun" or "chunk".
    slot_format (str): How a slot is written, such as '"{name}"' or "<{type}_{number}>".
    protected_phrases (list[str]): Words that no slot may touch, ignoring case.
    protected_spans_key (str): The key of a group of such spans in `doc.spans`.
    truecase (bool): Whether to parse English in Title Case, capitals or lower case again
        in sentence case.
    speed (str): "auto", "exact", "lean", "fast", "faster" or "fastest".
    RETURNS (NormNet): The component. It sets `doc._.normalized_text`, `doc._.slots` and
        `span._.variability`, among others.

    Example:
        This scorer needs no download, and finds every phrase unpredictable. Leave out
        `config` to score with BERT.

        >>> import spacy
        >>> nlp = spacy.load("en_core_web_sm")
        >>> scorer = {"@architectures": "spacy-normnet.ConstantScorer.v1"}
        >>> normnet = nlp.add_pipe("normnet", config={"model": scorer})
        >>> doc = nlp("Great food, but we flew to Changsha for it.")
        >>> doc._.normalized_text
        'Great "A", but we flew to "B" for it.'
        >>> doc._.slots.restore('Is the "A" in "B" good?')
        'Is the food in Changsha good?'
    """

    # Saving with exclude=["model"] must not delete weights that were saved before.
    _keeps_other_files = True

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: Model,
        get_spans: SpanGetter,
        threshold: float | None,
        replace: str,
        slot_format: str,
        protected_phrases: list[str],
        protected_spans_key: str,
        truecase: bool,
        speed: str,
    ) -> None:
        if threshold is not None and not math.isfinite(threshold):
            raise ValueError(
                f"threshold must be a finite number or null, but it is {threshold}."
            )
        self._nlp, self.name = nlp, name
        self.model, self.get_spans = model, get_spans
        self._find = Finder(nlp, get_spans, truecase)
        self._scorer = get_scorer(model)
        self._scorer.speed = get_speed(speed)
        protection = Protection(protected_phrases, protected_spans_key)
        self._replacer = Replacer(get_rule(replace), slot_format, protection)
        # Kept apart, so that loading a calibration cannot undo a config override.
        self._configured = threshold
        self._calibrated: float | None = None
        self._is_calibrating = False
        check_model_language(nlp.lang, self._scorer.name)
        register_slots()

    def _annotate(self, docs: Sequence[Doc]) -> None:
        """Find, score and replace the phrases of a batch. `nlp(text)` ends up here."""
        if not self._is_calibrating:
            batch, threshold = self._find(docs, self), self.threshold
            self._replace(batch, self._score(batch, threshold), threshold)

    def _score(
        self, batch: Sequence[Found], threshold: float | None
    ) -> list[PhraseScores]:
        """Compute the variability of each span in `Found.scored`, for each doc.

        threshold (float | None): What the scores will be compared with, which lets the
            `speed` setting take shortcuts. With None, all scores are exact.
        """
        return _spread(batch, self.model.predict(self._ask(batch, threshold)))

    def _ask(self, batch: Sequence[Found], threshold: float | None) -> Request:
        """Describe a batch to the scorer, as plain data that holds no Doc."""
        skips, passages = self._scorer.speed.skips and threshold is not None, []
        for x in batch:
            wanted = self._replacer.can_replace(x.original, x.scored) if skips else None
            passages.append(make_passage(x.doc, x.scored, wanted))
        return passages, threshold

    def _replace(
        self, batch: Sequence[Found], scores: Sequence[PhraseScores], threshold: float
    ) -> None:
        for found, values in zip(batch, scores, strict=True):
            self._replacer.store(found, values, threshold)

    def _start_batches(self, batches: Iterable[list[Doc]]) -> Iterator[StartedBatch]:
        """On a GPU, score each batch in a thread while the next one is parsed.

        The caller's thread alone touches the docs and their source.
        """
        if self._is_calibrating or not self._scorer.is_on_gpu:
            yield from super()._start_batches(batches)
            return
        from ..models.devices import start_thread

        def start(docs: list[Doc]) -> Callable[[], None]:
            try:
                batch, threshold = self._find(docs, self), self.threshold
                job = thread.submit(self.model.predict, self._ask(batch, threshold))
            except Exception:  # It is raised again in its turn, for the error handler.
                return partial(self._annotate, docs)
            return lambda: self._replace(batch, _spread(batch, job.result()), threshold)

        with start_thread() as thread:
            yield from read_ahead(((docs, start(docs)) for docs in batches), 1)

    @property
    def threshold(self) -> float:
        """The configured threshold, else the calibrated one, else the shipped one."""
        for threshold in (self._configured, self._calibrated):
            if threshold is not None:
                return float(threshold)
        if (shipped := self._scorer.shipped_threshold) is not None:
            return shipped
        # If the model does not load, that error is the more useful one to raise.
        self._scorer.load()
        raise ValueError(
            f"normnet has no threshold for the model '{self._scorer.name}'. Calibrate "
            f"it with nlp.get_pipe('{self.name}').calibrate(nlp.pipe(texts)) or "
            "`spacy-normnet calibrate`, or set `threshold` in its config."
        )

    def predict(self, docs: Sequence[Doc]) -> list[PhraseScores]:
        """Score docs without changing them.

        docs (Sequence[Doc]): Parsed docs.
        RETURNS (list[list[float | None]]): The variability of each span of each doc, or
            None for a span that was not scored.
        """
        batch = self._find(docs, self)
        results = zip(batch, self._score(batch, self.threshold), strict=True)
        return [move_scores(x.scored, scores, x.own) for x, scores in results]

    def set_annotations(
        self, docs: Sequence[Doc], scores: Sequence[PhraseScores]
    ) -> None:
        """Store scores on docs, and give slots to the spans that exceed the threshold.

        docs (Sequence[Doc]): The docs to change.
        scores (Sequence[list[float | None]]): A score for each span of each doc, from
            `predict` or of your own.
        """
        for doc, x, values in zip(docs, self._find(docs, self), scores, strict=True):
            if len(values) != len(x.own) and self.get_spans is get_noun_chunks:
                # Our chunks can differ from spaCy's, as in Dutch. Accept scores for either.
                x = x._replace(own=list(doc.noun_chunks))
            if len(values) != len(x.own):
                raise ValueError(
                    f"Expected a score for each of {len(x.own)} spans, got {len(values)}."
                )
            moved = move_scores(x.own, values, x.scored)
            self._replacer.store(x, moved, self.threshold)

    def calibrate(
        self, docs: Iterable[Doc], ratio: float = 0.7, *, on: str = "entities"
    ) -> float:
        """Set the threshold to a quantile of a corpus's scores. It is saved with the pipeline.

        docs (Iterable[Doc]): Parsed docs, such as `nlp.pipe(texts)`. While they are
            read, this component does nothing, so it needs no threshold yet.
        ratio (float): The fraction of the spans that should score above the threshold.
        on (str): "entities", as in the paper, or "chunks": the component's own spans.
        RETURNS (float): The threshold.
        """
        check_ratio(ratio)
        if on not in ("entities", "chunks"):
            raise ValueError(f"Calibrate on 'entities' or 'chunks', not on {on!r}.")
        scores: list[float] = []
        self._is_calibrating = True
        try:
            for batch in minibatch(docs, size=256):
                if not all(isinstance(doc, Doc) for doc in batch):
                    raise TypeError(
                        "calibrate takes Doc objects: pass nlp.pipe(texts)."
                    )
                found = (
                    [Found(doc, list(doc.ents), doc, []) for doc in batch]
                    if on == "entities"
                    else [x._replace(own=[]) for x in self._find(batch, self)]
                )
                for values in self._score(found, None):
                    scores += [value for value in values if value is not None]
        finally:
            self._is_calibrating = False
        _check_sample(len(scores), on)
        self._calibrated = fit_threshold(scores, ratio)
        if self._configured is not None:
            warnings.warn(
                f"The configured threshold of {self._configured} stays in force. Set it "
                "to null to use the calibrated one.",
                stacklevel=2,
            )
        return self._calibrated

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        corpus: Callable[[Language], Iterable[Example]] | None = None,
        ratio: float = 0.7,
        on: str = "entities",
    ) -> None:
        """Calibrate on `corpus`, if `[initialize.components.normnet]` gives one.

        get_examples (Callable): Not used, since `spacy assemble` passes a dummy.
        nlp (Language | None): The pipeline, whose earlier components parse the corpus.
        corpus (Callable | None): A spaCy corpus reader. With None, nothing is done.
        ratio (float): As for `calibrate`.
        on (str): As for `calibrate`.
        """
        if corpus is None:
            return
        if nlp is None:
            raise ValueError(
                "To calibrate on a corpus, initialize needs its nlp argument."
            )
        # While it initializes, spaCy disables the frozen and sourced components, such as
        # the parser. So run them by name, with any entity recognizer that comes later.
        names = nlp.component_names
        before = names[: names.index(self.name)]
        needed = before + [
            name
            for name in nlp.disabled
            if name not in before and "doc.ents" in nlp.get_pipe_meta(name).assigns
        ]
        docs = (example.predicted for example in corpus(nlp))
        self.calibrate(run_components(map(nlp.get_pipe, needed), docs), ratio, on=on)

    def _save(self, folder: Path, exclude: Collection[str]) -> None:
        if "model" not in exclude:
            self._scorer.to_disk(folder / "model")
        write_cfg(folder, FORMAT_VERSION, calibrated_threshold=self._calibrated)

    def _load(self, folder: Path, exclude: Collection[str]) -> None:
        """Load the calibrated threshold and, if they were saved, the scorer's weights."""
        state = read_cfg(folder, FORMAT_VERSION, "normnet component")
        self._calibrated = state["calibrated_threshold"]
        self._keep_exact()
        if "model" not in exclude and (folder / "model").exists():
            configured = self._scorer.name
            self._scorer.from_disk(folder / "model")
            if self._scorer.name != configured:
                warnings.warn(
                    f"The pipeline holds the weights of '{self._scorer.name}', so the "
                    f"model name '{configured}' has no effect. To change the model, "
                    "remove the component and add it again.",
                    stacklevel=3,
                )

    def _keep_exact(self) -> None:
        """Set `speed` to "exact" if the pipeline was saved before that setting existed."""
        # While spaCy loads, this is the saved config with its overrides. The public
        # `nlp.config` has the defaults filled in.
        saved = self._nlp._config["components"].get(self.name)
        if saved and "speed" not in saved and self._scorer.speed == get_speed("auto"):
            self._scorer.speed = get_speed("exact")
            self._nlp.get_pipe_config(self.name)["speed"] = "exact"

    def _unpack(self, data: bytes) -> dict[str, Any]:
        """Convert the result of `to_bytes` to files, also in the layout of version 0.1.0."""
        saved = super()._unpack(data)
        if isinstance(saved["cfg"], bytes):
            return saved
        # The earlier layout: the state as a map, and the model's files in another.
        files = {f"model/{name}": x for name, x in (saved["model"] or {}).items()}
        return {"cfg": json.dumps(saved["cfg"]).encode(), **files}


def _spread(
    batch: Sequence[Found], scores: Sequence[PhraseScores]
) -> list[PhraseScores]:
    """Turn each doc's scores by phrase into scores by span."""
    return list(map(spread_scores, (x.scored for x in batch), scores))


def fit_threshold(scores: Sequence[float], ratio: float) -> float:
    """Return the value that a fraction `ratio` of the scores exceed, as far as ties allow.

    This is the 1 - ratio quantile, placed midway between two scores so that a rounding
    error cannot move either of them across it.

    >>> fit_threshold([1.0, 2.0, 3.0, 4.0], 0.75)
    1.5
    """
    ordered = sorted(scores)
    ordered = [ordered[0] - 1, *ordered, ordered[-1] + 1]
    wanted = len(scores) * (1 - ratio)
    gaps = (i for i in range(len(scores) + 1) if ordered[i] < ordered[i + 1])
    kept = min(gaps, key=lambda i: abs(i - wanted))
    return (ordered[kept] + ordered[kept + 1]) / 2


def check_ratio(ratio: float) -> None:
    """Refuse a calibration ratio that is not a fraction."""
    if not 0 <= ratio <= 1:
        raise ValueError(
            f"ratio must be between 0 and 1, such as 0.7, but it is {ratio}."
        )


def _check_sample(count: int, on: str) -> None:
    """Refuse to calibrate on very few scores, and warn if the quantile will be noisy."""
    advice = "Give it more text"
    if on == "entities":
        advice += (
            " and a pipeline with an entity recognizer, or calibrate on noun chunks with "
            "on='chunks' (--on chunks on the command line)"
        )
    if count < MIN_SCORES:
        raise ValueError(
            f"Too few {on} to calibrate on: found {count}, need {MIN_SCORES}. {advice}."
        )
    if count < STEADY_SCORES:
        warnings.warn(
            f"The threshold rests on only {count} {on}. {advice}.", stacklevel=3
        )


def check_model_language(lang: str | None, model: str) -> None:
    """Warn if a config names a model that knows only English for another language."""
    is_english = _ENGLISH_MODELS.fullmatch(model.rpartition("/")[2])
    if is_english and lang not in ("en", "xx", "mul"):
        warnings.warn(
            f"'{model}' knows only English, but the pipeline's language is '{lang}'. Set "
            f"normnet's model name (--model) to '{MULTILINGUAL_MODEL}'.",
            stacklevel=1,
        )


def _register(language: type[Language], model: str) -> Callable:
    """Register the "normnet" factory for a language, with its default masked LM."""
    config = DEFAULT_CONFIG | {"model": DEFAULT_CONFIG["model"] | {"name": model}}
    # It needs token.pos too, but attribute_ruler does not declare that it sets that.
    return language.factory(
        "normnet", default_config=config, requires=["token.dep"], assigns=ASSIGNS
    )(NormNet)


make_normnet = _register(Language, MULTILINGUAL_MODEL)
_register(English, DEFAULT_MODEL)
