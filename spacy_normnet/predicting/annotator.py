"""Give each row its prediction, confidence and reasons, as a step of the bulk code."""

from collections.abc import Sequence
from typing import Any, Self

from spacy.language import Language
from spacy.tokens import Doc

from ..formats.rows import FloatCell, Row
from ..pipeline.doc_inputs import read_input
from .inputs import as_text, is_blank
from .model import Model
from .phrases import PartFinder
from .reasons import find_reasons
from .summary import Summary

ADDED_COLUMNS = ("prediction", "confidence", "reasons")


class RowPredictor:
    """The `Annotator` of `predict`. It tallies the finished rows in `summary`."""

    def __init__(self, model: Model, explain: bool, any_language: bool) -> None:
        self.model, self._explain, self._any_language = model, explain, any_language
        self.summary = Summary(())
        self.finder = PartFinder("xx")

    def name_columns(self, is_pair: bool) -> Sequence[str]:
        return ADDED_COLUMNS[: 2 + self._explain]

    def check_texts(self, texts: Sequence[str]) -> None:
        lang = self.model.check_language(texts, self._any_language)
        self.finder = PartFinder(lang, self.model.training.get("pipeline"))
        self.summary = Summary(texts)

    def load_pipeline(self) -> Language:
        return self.model.reader

    def describe(self, nlp: Language, docs: Sequence[Doc], is_pair: bool) -> list[Any]:
        """Give each doc's labels, confidence and reasons, or None if it has no text."""
        inputs = {i: x for i, x in enumerate(map(read_input, docs)) if not is_blank(x)}
        items = list(inputs.values())
        scores = self.model.require_scores([docs[i] for i in inputs])
        reasons: list[Any] = [[] for _ in items]
        if self._explain:
            reasons = [
                find_reasons(self.model, *x, self.finder.lang)
                for x in zip(items, scores, self.finder.find(items), strict=True)
            ]
        results: list[Any] = [None] * len(docs)
        for i, found, why in zip(inputs, scores, reasons, strict=True):
            results[i] = [*self.model.decide(found), why]
        return results

    def make_cells(
        self, row: Row, columns: Sequence[str], description: Any
    ) -> list[Any]:
        if description is None:
            self.summary.add_empty()
            return [None] * len(self.name_columns(False))
        labels, confidence, reasons = description
        self.summary.add(labels, any("name_decides" in x for x in reasons))
        is_list = self.model.multi_label or not labels
        prediction = list(labels) if is_list else as_text(labels[0])
        return [prediction, FloatCell(round(confidence, 4)), *[reasons] * self._explain]

    def fingerprint(self) -> str:
        return self.model.fingerprint(self._explain and self.finder.lang)

    def wanted_device(self) -> str:
        return self.model.device

    def with_absolute_paths(self) -> Self:
        return self
