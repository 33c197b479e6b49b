"""Read a sentence encoder's pooling, prompt and length from its sentence-transformers files.

The package runs such encoders without that library. It refuses a model whose files ask
for more than it implements, so that no vector silently differs.
"""

import json
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from .hub import find_file
from .text_windows import SentenceSettings as SentenceSettings

DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Cross-encoders that were trained on entailment, for pairs and aspects.
PAIR_ENCODER = "cross-encoder/nli-deberta-v3-base"
MULTILINGUAL_PAIR_ENCODER = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"

POOLINGS = ("cls", "max", "mean", "weightedmean", "lasttoken")
# The E5 models state this prompt for classification only in their model cards.
_E5, _E5_PROMPT = re.compile(r"(multilingual-)?e5-(small|base|large)(-v2)?"), "query: "
# The SHA-256 of one tensor of the default encoder, by which any copy of it is known.
_E5_TENSOR = "embeddings.LayerNorm.bias"
_E5_DIGEST = "b6e7487da618c7b3c5751d30542409ebf64bf5882d0b2d3ad24b2421c25e54a0"
# Vectors are normalized in any case, and dropout does nothing outside training.
_IDLE_MODULES = ("Normalize", "Dropout")
# The options of the Transformer module that are followed, checked, or of no effect.
_KNOWN_OPTIONS = (
    "max_seq_length",
    "do_lower_case",
    "module_output_name",
    "unpad_inputs",
)
_USUAL_OPTIONS = {
    "transformer_task": "feature-extraction",
    "modality_config": {
        "text": {"method": "forward", "method_output_name": "last_hidden_state"}
    },
}


def read_sentence_settings(name: str, revision: str | None = None) -> SentenceSettings:
    """Read the settings of a model on the Hugging Face Hub, or in a folder."""
    modules = _read(name, revision, "modules.json")
    known = _E5_PROMPT if _is_e5(name) else ""
    if not modules:
        return SentenceSettings(prompt=known)
    folders = [x["path"] for x in modules if x["type"].endswith("Pooling")]
    pooling = _read(name, revision, f"{folders[0]}/config.json") if folders else {}
    model = _read_model_config(name, revision)
    prompts = {key.lower(): x for key, x in (model.get("prompts") or {}).items()}
    default = prompts.get(str(model.get("default_prompt_name")).lower())
    return SentenceSettings(
        _find_pooling(name, pooling),
        prompts.get("classification") or default or known,
        _read(name, revision, "sentence_bert_config.json").get("max_seq_length"),
        pooling.get("include_prompt", True),
    )


def check_modules(name: str) -> bool:
    """Refuse a model whose vectors need more than an encoder and `SentenceSettings`.

    RETURNS (bool): Whether sentence-transformers lowercases the model's texts.
    """
    if not (modules := _read(name, None, "modules.json")):
        architectures = _read(name, None, "config.json").get("architectures") or [""]
        if architectures[0].endswith("ForCausalLM"):
            raise unsupported(name, "is a text generator that states no pooling")
        return False
    kinds = [re.sub(r"^sentence_transformers\..*\.", "", x["type"]) for x in modules]
    if [x for x in kinds if x not in _IDLE_MODULES] != ["Transformer", "Pooling"]:
        raise unsupported(name, f"has the modules {', '.join(kinds)}")
    if _read_model_config(name, None).get("truncate_dim"):
        raise unsupported(name, "sets truncate_dim")
    options = _read(name, None, "sentence_bert_config.json")
    for key, value in options.items():
        if value and key not in _KNOWN_OPTIONS and value != _USUAL_OPTIONS.get(key):
            raise unsupported(name, f"sets {key} to {value}")
    return bool(options.get("do_lower_case"))


def unsupported(name: str, reason: str) -> ValueError:
    """Make the error for a model that cannot be run as sentence-transformers runs it."""
    return ValueError(
        f"'{name}' {reason}, so its vectors would differ from sentence-transformers'. "
        f"Use a Transformer with plain Pooling, such as '{DEFAULT_ENCODER}'. Any "
        "Transformer can also be fine-tuned, with --learner transformer."
    )


def _is_e5(name: str) -> bool:
    """Know an E5 model by its name or, in a renamed folder, by its card or its weights."""
    names = [Path(name).name]
    if (card := Path(name, "README.md")).is_file():
        text = card.read_text(encoding="utf-8", errors="replace")
        names += re.findall(r"^model-index:\s+- name: (?:intfloat/)?(\S+)", text, re.M)
    if any(map(_E5.fullmatch, names)):
        return True
    try:
        with safe_open(Path(name, "model.safetensors"), "pt") as file:
            tensor = file.get_tensor(_E5_TENSOR).float().numpy()
    except (OSError, SafetensorError):  # There is no such file, or no such tensor.
        return False
    return sha256(tensor.tobytes()).hexdigest() == _E5_DIGEST


def _read_model_config(name: str, revision: str | None) -> Any:
    """Read config_sentence_transformers.json, which holds the prompts."""
    # It lacks the file. Not every cache can tell, and the default must work offline.
    if name == DEFAULT_ENCODER:
        return {}
    return _read(name, revision, "config_sentence_transformers.json")


def _find_pooling(name: str, config: dict[str, Any]) -> str:
    """Read the pooling from a Pooling module's config, in its old or its new format."""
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
    """Read one of a model's JSON files. A file that the model lacks gives an empty dict."""
    path = find_file(name, revision, file)
    return {} if path is None else json.loads(path.read_bytes())
