"""The spaCy classifier that `predict`, `suggest` and `label` run, and the rows that it reads.

`LoadedClassifier` picks one classifier of a pipeline, and knows what its training
recorded: its columns, its language and its vocabulary.
"""

import logging
import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pycld2
from spacy.language import Language
from spacy.tokenizer import Tokenizer  # type: ignore[import-not-found]
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..base.doc_inputs import find_kind
from ..base.inputs import TextInput, fold_text
from ..base.language import UNKNOWN, count_languages, find_language, show_language
from ..base.metrics import THRESHOLD, printable
from ..base.pipelines import fingerprint, load_saved, override_models
from ..io.columns import Columns
from ..io.loading import Data
from ..io.rows import Layout
from ..io.tables import Source
from ..textcat.component import ClassifierPipe
from ..textcat.linear import LinearClassifier
from ..textcat.word_features import EXACT, HashedSet, split_words
from .bulk.corpus import Corpus
from .classifiers import find_classifiers, is_multi_label, read_training, stream_cats

Cats = Mapping[str, float]
ModelSource = str | os.PathLike[str] | Language

# Where `export` describes a model in its meta.
EXPORT_KEY = "normnet_export"
# The fraction of passages in other languages from which a file counts as mixed.
_MIXED = 0.1
# A single row is judged by its first characters. The language detector CLD2 must give them
# this score, where plain prose gets about 1,000.
_CHECKED_CHARACTERS, _SURE_SCORE = 200, 700
# CLD2 must also find this many bytes of prose. Models for other languages than English need
# more, since their short rows often quote English titles, or pass for a related language.
_LEAST_BYTES_IF_ENGLISH, _LEAST_BYTES = 30, 80


class LoadedClassifier:
    """One classifier of a pipeline.

    It is pickled without the pipeline, which a Ray worker loads again by its name.

    component (str | None): The classifier's name, in a pipeline that has several.
    device, precision (str | None): Overrides of the saved settings.
    any_language (bool): Whether to accept text in other languages than the model's.
    """

    def __init__(
        self,
        source: ModelSource,
        component: str | None = None,
        device: str | None = None,
        precision: str | None = None,
        any_language: bool = False,
    ) -> None:
        self.name: str | None = None
        self._overrides: dict[str, str] = {}
        if isinstance(source, Language):
            if device or precision:
                raise ValueError(
                    "A loaded pipeline keeps its device and precision. Give its folder."
                )
            self.nlp = source
        else:
            name = os.fspath(source)
            self._overrides = override_models(name, device=device, precision=precision)
            self.name = str(Path(name).resolve()) if Path(name).exists() else name
        if precision not in (None, "auto") and not self._read_settings("precision"):
            raise ValueError(
                "This model has no precision to set. Leave out --precision, which is for "
                "models that have an encoder."
            )
        self.component, self.labels = _choose_classifier(self.nlp, component)
        # A single label is a yes or no too.
        is_single = len(self.labels) == 1
        self.multi_label = is_single or is_multi_label(self.nlp, self.component)
        self.training = read_training(self.nlp)
        # A pipeline for a language that spaCy lacks has the code "xx".
        stated = self.training or self.nlp.meta.get(EXPORT_KEY, {})
        self.language: str = stated.get("language") or self.nlp.lang or "xx"
        self.is_multilingual = bool(self.language == "xx" or stated.get("multilingual"))
        self.reads_any_language = any_language or self.is_multilingual

    @cached_property
    def nlp(self) -> Language:
        return load_saved(str(self.name), config=self._overrides)

    @cached_property
    def reader(self) -> Language:
        """The pipeline whose tokenizer makes the docs for `score`.

        The classifiers of `train` read only a doc's text, and tokenizing it would take
        longer than the linear classifier does. So each of their docs is a single token.
        """
        steps = [self.nlp.tokenizer, *(x for _, x in self.nlp.pipeline)]
        if list(map(type, steps)) != [Tokenizer, ClassifierPipe]:
            return self.nlp
        reader = Language(vocab := Vocab())
        reader.tokenizer = lambda text: (
            Doc(vocab, [text], [False]) if text else Doc(vocab)
        )
        return reader

    @property
    def device(self) -> str:
        """The device that the pipeline asks for."""
        if "int8" in self._read_settings("precision"):
            return "cpu"
        return next(iter(self._read_settings("device")), "cpu")

    def score(self, docs: Iterable[Doc], strict: bool = True) -> list[Cats]:
        """Return each doc's scores. If `strict`, a doc without any is an error."""
        return list(stream_cats(self.nlp, docs, self.labels, strict))

    def decide(self, scores: Cats) -> tuple[list[str], float]:
        """Return the predicted labels, and the probability of the least sure decision."""
        if self.multi_label or len(scores) <= 1:
            confidence = min((max(x, 1 - x) for x in scores.values()), default=0.0)
            return [x for x in scores if scores[x] >= THRESHOLD], confidence
        best = max(scores, key=scores.__getitem__)
        return [best], scores[best]

    def is_new(self, phrase: str) -> bool | None:
        """Check whether a phrase has an out-of-vocabulary word. None if that is unknown."""
        if (common := self._common_words) is not None:
            return not common.covers(split_words(phrase))
        return None if self.linear is None else not self.linear.words.knows(phrase)

    @property
    def linear(self) -> LinearClassifier | None:
        """The classifier itself, if it is one that `train` fits."""
        component = self.component and self.nlp.get_pipe(self.component)
        attrs = getattr(getattr(component, "model", None), "attrs", {})
        found = attrs.get("classifier")
        return found if isinstance(found, LinearClassifier) else None

    @cached_property
    def _common_words(self) -> HashedSet | None:
        """The vocabulary that version 2 of `train`'s meta lists for a transformer."""
        common = self.training.get("common_words")
        return None if common is None else HashedSet.from_strings(common, EXACT)

    def check_language(self, texts: Sequence[str]) -> str:
        """Return the texts' language, and refuse them if the model cannot read most."""
        own = self.language
        if self.reads_any_language:
            return find_language(texts, "en" if own == "xx" else own)
        counts = count_languages(texts, own)
        foreign = 1 - counts[own] / counts.total() if counts else 0.0
        if foreign > 0.5:
            raise ValueError(
                f"The input is in {show_language(find_language(texts, own))}, but the model "
                f"is for {show_language(own)}, so its labels would be guesses. Train one on "
                "text in that language. If this one can read it, give --any-language."
            )
        if foreign >= _MIXED:
            logging.getLogger(__name__).warning(
                f"About {foreign:.0%} of the input is not in {show_language(own)}, the "
                "model's language. Give those rows to a model for their language."
            )
        return own

    def is_foreign(self, text: str) -> bool:
        """Check whether one text is surely in a language that the model cannot read."""
        if self.reads_any_language:
            return False
        # One plain call of CLD2 clears nearly all rows, at a seventh of the cost of
        # `find_language`. It takes only printable text.
        text = " ".join(text[:_CHECKED_CHARACTERS].split())
        plain = text if text.isprintable() else printable(text)
        _, size, ranked = pycld2.detect(plain, isPlainText=True)
        least = _LEAST_BYTES_IF_ENGLISH if self.language == "en" else _LEAST_BYTES
        _, codes, _, scores = zip(*ranked, strict=True)
        if self.language in codes or size < least or scores[0] < _SURE_SCORE:
            return False
        if find_language([text], self.language) in (self.language, UNKNOWN):
            return False
        # A borrowed phrase, such as "crème brûlée", can mislead CLD2 in a short text. The
        # function words around it still show the language.
        words = [x for x in split_words(text) if x.isalpha()]
        if 4 * sum(x in self.nlp.Defaults.stop_words for x in words) >= len(words):
            return False
        # A model that was trained on mixed data knows most words of its other languages.
        return 2 * sum(self.is_new(x) is False for x in words) <= len(words)

    def fingerprint(self, settings: object) -> str:
        """Hash the model and settings for resuming. A pipeline in memory never matches."""
        if self.name is None:
            return uuid.uuid4().hex
        return fingerprint((settings, self.component, self._overrides), self.name)

    def _read_settings(self, key: str) -> list[str]:
        """Collect one setting from the model configs of all components."""
        models = (x.get("model") for x in self.nlp.config["components"].values())
        return [x[key] for x in models if isinstance(x, dict) and key in x]

    def __getstate__(self) -> dict[str, Any]:
        return {key: x for key, x in vars(self).items() if key not in ("nlp", "reader")}


def _choose_classifier(
    nlp: Language, wanted: str | None
) -> tuple[str | None, tuple[str, ...]]:
    """Return the name and the labels of the classifier to use.

    wanted (str | None): The user's choice, which is needed if classifiers differ in labels.
    RETURNS (tuple): (None, ()) if a plain function sets `doc.cats`.
    """
    found = {name: labels for name, labels in find_classifiers(nlp).items() if labels}
    # A task head with one exclusive label is a regression head.
    numbers = [x for x in found if len(found[x]) == 1 and not is_multi_label(nlp, x)]
    numbers = [x for x in numbers if hasattr(nlp.get_pipe(x), "sets_cats")]
    found = {name: labels for name, labels in found.items() if name not in numbers}
    if numbers and (wanted in numbers or not found):
        raise ValueError(
            f"'{wanted or numbers[0]}' predicts a number, and no labels. Read it from "
            "doc.cats."
        )
    if wanted is None and len(set(map(frozenset, found.values()))) <= 1:
        return next(reversed(found.items()), (None, ()))
    if wanted not in found:
        raise ValueError(
            f"The model's classifiers are: {', '.join(found) or 'none'}. Name one with "
            "--component."
        )
    return wanted, found[wanted]


def open_corpus(
    model: LoadedClassifier,
    data: Data,
    columns: Columns,
    format: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Read the columns that are named, else those of training, else the usual ones."""
    source = Source.of(data, format, encoding)
    trained = model.training.get("columns") or {}
    first = Layout(
        columns.text or trained.get("text") or "text",
        "",
        columns.pair or trained.get("pair"),
        columns.aspect or trained.get("aspect"),
    )
    if columns.text or columns.pair or columns.aspect:
        # A pipeline of another make does not say whether it takes pairs or aspects.
        kind = find_kind(model.nlp) if trained or first.kind == "text" else first.kind
        columns = Columns(first.text, None, first.pair, first.aspect)
        return Corpus.of_kind(source, columns, kind)
    preferred = [first] if trained else []
    return Corpus.of_kind(source, columns, find_kind(model.nlp), *preferred)


def is_blank(item: TextInput) -> bool:
    """Check whether an input has nothing to read."""
    # The first characters nearly always tell, and folding a long text is slow.
    return not (fold_text(item.text[:8]) or fold_text(item.joined))
