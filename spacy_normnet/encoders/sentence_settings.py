"""How a sentence encoder wants to be run: its pooling, prompt and length."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

POOLINGS = ("cls", "max", "mean", "weightedmean", "lasttoken")
# The E5 models state this prompt for classification only in their model cards.
_E5, _E5_PROMPT = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2)?"), "query: "


class SentenceSettings(NamedTuple):
    """What a model's sentence-transformers files say. A plain encoder gets the defaults.

    pooling (str): One of `POOLINGS`.
    prompt (str): Goes before each text.
    max_length (int | None): The most pieces in one input. None is the model's limit.
    pools_prompt (bool): Whether the prompt's pieces count in the pooling.
    """

    pooling: str = "mean"
    prompt: str = ""
    max_length: int | None = None
    pools_prompt: bool = True


def read_sentence_settings(name: str, revision: str | None = None) -> SentenceSettings:
    """Read the settings of a model on the Hugging Face Hub, or in a folder."""
    modules = _read(name, revision, "modules.json") or []
    folders = [x["path"] for x in modules if x["type"].endswith("Pooling")]
    pooling = _read(name, revision, f"{folders[0]}/config.json") if folders else {}
    model = _read(name, revision, "config_sentence_transformers.json")
    prompts = {key.lower(): x for key, x in (model.get("prompts") or {}).items()}
    default = prompts.get(str(model.get("default_prompt_name")).lower())
    known = _E5_PROMPT if _E5.fullmatch(Path(name).name) else ""
    return SentenceSettings(
        _find_pooling(name, pooling),
        prompts.get("classification") or default or known,
        _read(name, revision, "sentence_bert_config.json").get("max_seq_length"),
        pooling.get("include_prompt", True),
    )


def _find_pooling(name: str, config: dict[str, Any]) -> str:
    flags = [key for key, is_on in config.items() if is_on and "_mode_" in key]
    modes = config.get("pooling_mode") or [x.split("_")[2] for x in flags] or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    # The mean over the root of the length points the same way as the mean.
    mode = modes[0].partition("_")[0]
    if len(modes) > 1 or mode not in POOLINGS:
        raise ValueError(
            f"'{name}' pools by {' and '.join(modes)}. Use an encoder that pools by one "
            f"of {', '.join(POOLINGS)}, such as '{DEFAULT_ENCODER}'."
        )
    return str(mode)


def _read(name: str, revision: str | None, file: str) -> Any:
    """Read one of a model's JSON files. One that it lacks is empty."""
    from transformers.utils import cached_file

    try:
        path = cached_file(
            name, file, revision=revision, _raise_exceptions_for_missing_entries=False
        )
    except OSError as error:
        raise OSError(
            f"Cannot find out whether '{name}' has the file {file}, which says how to run "
            "it. Use the model once while online, or give the path of a folder that "
            f"holds it.\nCause: {error}"
        ) from error
    return {} if path is None else json.loads(Path(path).read_bytes())
