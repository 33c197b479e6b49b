"""What an audit is asked for: its data, read and checked, and its pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spacy.language import Language
from spacy.util import is_package

from ..data.columns import Columns
from ..data.examples import LabelledData
from ..data.loading import Data, read_labelled
from ..evaluating.classifiers import Classifier
from ..evaluating.pages import without_folders
from ..normnet.settings import Settings
from ..pipeline.language import check_language, find_language, name_pipeline
from ..pipeline.loading import DEFAULT_PIPELINE, find_component, load_parser


@dataclass(frozen=True)
class Request:
    """The fields are as for `audit`. Those of `limits` are the command's flags."""

    data: Data
    test: Data | None
    columns: Columns
    format: str | None
    encoding: str | None
    pipeline: Language | Settings
    classifiers: Mapping[str, Classifier]
    label_map: Mapping[Any, Any] | None
    phrases: Sequence[str]
    score_all: bool
    limits: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(phrase.strip() for phrase in self.phrases):
            raise ValueError("A phrase to look up is empty.")
        if len(self.classifiers) > 2:
            raise ValueError(
                f"Give one classifier or two, not {len(self.classifiers)}."
            )

    @property
    def settings(self) -> Settings:
        return self.pipeline if isinstance(self.pipeline, Settings) else Settings()

    def read(self) -> tuple[LabelledData, LabelledData | None]:
        """Read the data, and the test data."""
        how: dict[str, Any] = {"format": self.format, "encoding": self.encoding}
        data = without_folders(read_labelled(self.data, self.columns, **how))
        _check(data)
        if self.test is None:
            return data, None
        how |= {"like": data, "name": "The test data"}
        test = without_folders(read_labelled(self.test, self.columns, **how))
        if test.name == data.name:
            test = replace(test, name=f"{test.name} (test)")
        return data, test

    def load_pipeline(self, *datasets: LabelledData) -> Language:
        """Load a parser for the texts' language, with normnet only if it is asked about."""
        texts = {x.name: [y.item.joined for y in x.examples] for x in datasets}
        nlp = self.pipeline
        if isinstance(nlp, Settings):
            name = nlp.pipeline
            if name == DEFAULT_PIPELINE:
                own = name_pipeline(find_language(texts[datasets[0].name]))
                name = own if own and is_package(own) else name
            has_flags = nlp != Settings(nlp.pipeline, device=nlp.device)
            if has_flags or self.score_all or find_component(name, "normnet")[0]:
                nlp = replace(nlp, pipeline=name).load()[0]
            else:
                nlp = load_parser(name)
        for subject, some in texts.items():
            check_language(some, nlp.lang, subject)
        return nlp


def _check(data: LabelledData) -> None:
    if data.is_multi_label or not data.labels:
        raise ValueError(
            f"{data.name} has a score or several labels for each row, and audit needs one "
            "label. Give one label a column of 0 and 1, and name it with --label-column. "
            "`train` and `evaluate` take several."
        )
    if len(data.labels) < 2:
        raise ValueError(
            f"{data.name} has the one label {data.labels[0]!r:.40}, so no phrase can "
            "predict anything. Is that the right column?"
        )
    pairs = {(x.group, x.label) for x in data.examples}
    if len(pairs) == len({group for group, _ in pairs}) == len(data.labels):
        raise ValueError(
            f"In {data.name}, the groups are the labels, so no phrase can be compared across "
            "them. Give --group-column a column such as the event, source or month."
        )
