"""Building the pipeline that a command's flags describe."""

import dataclasses
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from .output import ADDED_COLUMNS
from .pipelines import DEFAULT_PIPELINE, find_component, fingerprint

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

    from ..pipeline.normnet import NormNet


@dataclasses.dataclass(frozen=True)
class Settings:
    """None leaves a value as the pipeline has it."""

    pipeline: str = DEFAULT_PIPELINE
    model: str | None = None
    threshold: float | None = None
    replace: str | None = None
    device: str | None = None
    precision: str | None = None
    cache: str | None = None
    margin: float | None = None

    columns: ClassVar = ADDED_COLUMNS

    def load(self, *, clear_threshold: bool = False) -> tuple["Language", "NormNet"]:
        """Load the pipeline, and add the component if it has none.

        clear_threshold (bool): Drop a configured threshold, so that a calibration counts.
        """
        import spacy

        from ..pipeline.architectures import get_scorer

        config = given(threshold=self.threshold, replace=self.replace)
        if clear_threshold:
            config["threshold"] = None
        config["model"] = given(
            name=self.model,
            device=self.device,
            precision=self.precision,
            margin=self.margin,
        )
        name, saved = self._saved_component()
        if self.margin is not None and "margin" not in saved:
            raise ValueError(
                "--margin needs a --pipeline that `spacy-normnet distill` saved."
            )
        if name is None:
            nlp = spacy.load(self.pipeline)
            normnet: Any = nlp.add_pipe("normnet", config=config)
        elif self.model is not None:
            raise ValueError(
                f"'{self.pipeline}' holds its own model. Leave out --model."
            )
        else:
            overrides = spacy.util.dict_to_dot({"components": {name: config}})
            nlp = spacy.load(self.pipeline, config=overrides)
            nlp.enable_pipe(name)
            normnet = nlp.get_pipe(name)
        if self.cache is not None:
            get_scorer(normnet.model).use_cache(self.cache)
        return nlp, normnet

    def load_pipeline(self) -> "Language":
        return self.load()[0]

    def idle(self, nlp: "Language") -> list[str]:
        # Lemmas serve only stored docs, and the lemmatizer's cache grows without end.
        return ["lemmatizer"] if self.pipeline == DEFAULT_PIPELINE else []

    def describe(self, doc: "Doc", is_pair: bool) -> list[list[Any]]:
        whole = [(doc._.normalized_text, doc._.slots)]
        parts = doc._.normalized_pair if is_pair else whole
        return [[text, slots.to_json()] for text, slots in parts]

    def wanted_device(self) -> str:
        """What the flags, or else the saved pipeline, ask to score on."""
        model = given(device=self.device, precision=self.precision)
        with suppress(OSError):
            model = self._saved_component()[1] | model
        return (
            "cpu"
            if model.get("precision") == "int8"
            else str(model.get("device", "auto"))
        )

    def with_absolute_paths(self) -> Self:
        """For processes that have another working directory."""
        paths: dict[str, Any] = {
            key: str(Path(name).expanduser().resolve())
            for key in ("pipeline", "model", "cache")
            if (name := getattr(self, key)) and (key == "cache" or Path(name).exists())
        }
        return dataclasses.replace(self, **paths)

    def fingerprint(self) -> str:
        unsaved = dataclasses.replace(self, cache=None)
        return fingerprint(unsaved, self.pipeline, self.model)

    def _saved_component(self) -> tuple[str | None, dict[str, Any]]:
        """RETURNS (tuple): The name of the pipeline's normnet, and its model's config."""
        name, config = find_component(self.pipeline, "normnet")
        return name, dict(config.get("model", {}))


def given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
