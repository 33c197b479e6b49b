"""How a classification head reads its encoder, which is stored beside the weights."""

import json
from pathlib import Path
from typing import NamedTuple

from ...encoders.sentence_settings import SentenceSettings, read_sentence_settings
from ...system.files import read_saved_json
from ...system.versions import check_version

FORMAT_VERSION = 1
_FILE = "head.json"


class HeadSettings(NamedTuple):
    """What a trained head's weights depend on.

    sentence (SentenceSettings | None): How to pool for the head's last layer. None
        takes the model's whole head, as transformers does.
    variant (str | None): Goes into the name of the weights' file, so that transformers
        does not load by itself what it would read in another way.
    """

    sentence: SentenceSettings | None
    multi_label: bool = False
    variant: str | None = None

    def save(self, folder: Path) -> None:
        sentence = self.sentence and self.sentence._asdict()
        state = {"version": FORMAT_VERSION, **self._asdict(), "sentence": sentence}
        (folder / _FILE).write_text(json.dumps(state, indent=2), encoding="utf-8")


def choose_pooling(
    name: str, revision: str | None, mean_pooling: bool | None
) -> SentenceSettings | None:
    """Follow the encoder's own settings, unless the config's `mean_pooling` is set."""
    if mean_pooling is None:
        return read_sentence_settings(name, revision)
    return SentenceSettings() if mean_pooling else None


def read_head_settings(folder: Path, mean_pooling: bool | None) -> HeadSettings:
    """Read a saved head's settings."""
    if not (folder / _FILE).exists():
        # Version 0.1 has only its config, and pooled only if that says so.
        return HeadSettings(SentenceSettings() if mean_pooling else None)
    state = read_saved_json(folder / _FILE, "version")
    check_version(state["version"], FORMAT_VERSION, "classification head")
    sentence = state["sentence"] and SentenceSettings(**state["sentence"])
    return HeadSettings(sentence, state["multi_label"], state["variant"])
