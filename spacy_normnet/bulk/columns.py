"""The columns that `normalize` and `lexnorm apply` add, and the pipelines that fill them."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from ..normnet.settings import Settings, given
from ..pipeline.loading import DEFAULT_PIPELINE, find_component, fingerprint, load_saved

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc


# The normalized text and its slots, for the text and for the second of a pair.
ADDED_COLUMNS = (("normalized_text", "slots"), ("normalized_pair", "pair_slots"))


class AddedColumns(Protocol):
    """Interface of the commands that add columns to a file."""

    @property
    def columns(self) -> Sequence[Sequence[str]]:
        """The names of the added columns: for the text, and for the second of a pair."""

    def load_pipeline(self) -> "Language": ...

    def idle(self, nlp: "Language") -> list[str]:
        """List the components that can be disabled, since no column needs them."""

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        """Compute the cells of the added columns, for each text of a Doc."""

    def fingerprint(self) -> str:
        """Summarize all that the results depend on, to tell whether a run can resume."""


@dataclasses.dataclass(frozen=True)
class LexNormSettings:
    """Settings of `lexnorm apply`. lexnorm is added to the pipeline, or to a blank one."""

    pipeline: str | None = None
    lang: str | None = None
    boldness: float | None = None
    only_generated: bool | None = None

    columns: ClassVar = (("standard_text",), ("standard_pair",))

    def load_pipeline(self) -> "Language":
        import spacy

        config = given(
            lang=self.lang, boldness=self.boldness, only_generated=self.only_generated
        )
        if self.pipeline is None:
            config.setdefault("lang", "en")
            nlp = _blank(config["lang"])
        elif (name := find_component(self.pipeline, "lexnorm")[0]) is None:
            nlp = load_saved(self.pipeline)
        else:
            overrides = spacy.util.dict_to_dot({"components": {name: config}})
            return load_saved(self.pipeline, config=overrides)
        nlp.add_pipe("lexnorm", first=True, config=config)
        return nlp

    def idle(self, nlp: "Language") -> list[str]:
        names = nlp.pipe_names
        factories = [nlp.get_pipe_meta(name).factory for name in names]
        if "lexnorm" not in factories:
            raise ValueError(f"lexnorm is disabled in '{self.pipeline}'.")
        return names[factories.index("lexnorm") + 1 :]

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        from ..pipeline.doc_inputs import read_pair_gap

        text, gap = doc._.standard_text, read_pair_gap(doc)
        if not (is_pair and gap):
            return [[text]]
        first_end, second_start = doc._.standard_offsets.to_standard(*gap)
        return [[text[:first_end]], [text[second_start:]]]

    def fingerprint(self) -> str:
        return fingerprint(self, self.pipeline)


def _blank(lang: str) -> "Language":
    """Make a blank pipeline for the first language, or "xx" if its tokenizer is unavailable."""
    import spacy

    from ..lexnorm.model.resources import split_languages

    first = split_languages(lang)[0]
    try:
        return spacy.blank(first)
    except ImportError:
        return spacy.blank("xx")


class SlotSettings(Settings):
    """Settings of `normalize`, which adds the normalized text and its slots."""

    columns: ClassVar = ADDED_COLUMNS

    def load_pipeline(self) -> "Language":
        return self.load()[0]

    def idle(self, nlp: "Language") -> list[str]:
        # Lemmas serve only stored docs, and the lemmatizer's cache grows without end.
        return ["lemmatizer"] if self.pipeline == DEFAULT_PIPELINE else []

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        whole = [(doc._.normalized_text, doc._.slots)]
        parts = doc._.normalized_pair if is_pair else whole
        return [[text, slots.to_json()] for text, slots in parts]

    def fingerprint(self) -> str:
        unsaved = dataclasses.replace(self, cache=None)
        return fingerprint(unsaved, self.pipeline, self.model)
