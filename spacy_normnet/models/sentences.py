"""Embed texts of any length with a sentence encoder.

The encoder gives a state for each word piece, and `pool` reduces those to one vector. Two
texts that are given as a pair are read together, as a cross-encoder reads them.
"""

import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import MODEL_FOR_MASKED_LM_MAPPING

from ..base.files import read_saved_json
from .backends import build_encoder, check_int8, output_dtype, padded_states
from .batches import Batch, Ints, MaskedInput, PieceTokenizer, pack
from .bert import has_fast_path
from .checkpoint import NO_LIMIT, Checkpoint, load_encoder
from .devices import (
    ForkGuard,
    PieceBudget,
    check_settings,
    explaining_memory,
    inference_copy,
    resolve_device,
    resolve_precision,
    upload,
)
from .sentence_settings import (
    SentenceSettings,
    check_modules,
    read_sentence_settings,
    unsupported,
)
from .text_windows import Text, WindowCutter

_SETTINGS_FILE = "sentence_settings.json"
# Word pieces in a batch: enough for efficient matrix products, and on a CPU few enough
# to stay in its cache. int8 makes small calls itself, and spreads a large batch more
# evenly over its threads.
_BATCH_PIECES = {"cpu": 1024, "int8": 16384, "mps": 8192, "cuda": 65536}
# The window of a model that states no limit. Attention is quadratic in the length.
_MOST_PIECES = 512
_SAMPLE = "The Cat sat in Paris."


class SentenceEncoder(ForkGuard):
    """Turns texts into unit vectors, with the model's own pooling, prompt and length.

    A text that is too long is cut into equal windows, whose vectors are averaged.
    """

    _pieces: PieceTokenizer | None = None

    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: SentenceSettings,
        device: str = "auto",
        precision: str = "auto",
    ) -> None:
        check_settings(device, precision)
        check_int8(checkpoint.model, precision)
        self.checkpoint, self.settings = checkpoint, settings
        self._device = "cpu" if precision == "int8" else device
        self._precision = precision
        self._engine: _Engine | None = None

    @classmethod
    def from_pretrained(cls, name: str, device: str = "auto") -> Self:
        """Load a model from the Hugging Face Hub, or from a folder.

        Its vectors equal sentence-transformers' for texts that fit one window. A model
        for which they would not is refused.
        """
        lowercases = check_modules(name)
        checkpoint, settings = load_encoder(name), read_sentence_settings(name)
        tokenizer = checkpoint.tokenizer
        if settings.max_length:  # It overrules the tokenizer's own limit.
            limits = tokenizer.model_max_length, settings.max_length
            tokenizer.model_max_length = max(limits)
        elif _MOST_PIECES < checkpoint.max_length < NO_LIMIT:
            settings = settings._replace(max_length=checkpoint.max_length)
        _check_pieces(name, tokenizer, settings, lowercases)
        return cls(checkpoint, settings, device)

    @classmethod
    def for_tuning(cls, name: str, device: str = "auto") -> Self:
        """Load any encoder, without modules that sentence-transformers would put after it.

        A BERT-like classifier is read at its first piece, as its head read it.
        """
        checkpoint = load_encoder(name)
        config = checkpoint.model.config
        saved_as = "".join(config.architectures or ())
        # In a decoder, the first piece sees none of the others.
        sees_all = type(config) in MODEL_FOR_MASKED_LM_MAPPING
        sees_all &= not config.is_encoder_decoder
        if sees_all and saved_as.endswith("ForSequenceClassification"):
            return cls(checkpoint, SentenceSettings("cls"), device)
        return cls(checkpoint, read_sentence_settings(name), device)

    @classmethod
    def from_disk(cls, folder: Path, device: str, precision: str) -> Self:
        """Load what `to_disk` saved."""
        saved = read_saved_json(folder / _SETTINGS_FILE, *SentenceSettings._fields)
        settings = SentenceSettings(**saved)
        return cls(load_encoder(str(folder)), settings, device, precision)

    def to_disk(self, folder: Path) -> None:
        """Write the model, its tokenizer and its settings."""
        self.checkpoint.save(folder)
        (folder / _SETTINGS_FILE).write_text(json.dumps(self.settings._asdict()))

    def embed(self, texts: Sequence[Text]) -> NDArray[np.float32]:
        """Return the vectors of one or more texts, of shape [texts, width]."""
        if self._enter_process(self._device):
            self._engine = None
        advice = "Free some, or call spacy.require_cpu() first."
        with explaining_memory("run the sentence encoder", advice):
            self._engine = self._engine or _Engine(self, self._device, self._precision)
            return self._engine.embed(texts)

    @property
    def device(self) -> str:
        return self._device

    def make_cutter(self, most: int = NO_LIMIT) -> WindowCutter:
        """Return what cuts texts into this model's inputs, of at most `most` pieces."""
        own = self.settings.max_length or _MOST_PIECES
        length = min(self.checkpoint.max_length, own, most)
        self._pieces = self._pieces or PieceTokenizer(
            self.checkpoint.tokenizer, NO_LIMIT
        )
        return WindowCutter(self._pieces, self.settings, length)

    def with_model(self, model: Any) -> Self:
        """Return an encoder with other weights. It shares the tokenizer, which can be large."""
        checkpoint = replace(self.checkpoint, model=model)
        other = type(self)(checkpoint, self.settings, self._device, self._precision)
        # The engine is dropped, to free its device for the other.
        other._pieces, self._engine = self._pieces, None
        return other

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_engine": None, "_pieces": None}


def pool(states: Tensor, lengths: Ints, pooling: str) -> Tensor:
    """Reduce the states of each sequence to one vector, without waiting for a GPU.

    states (Tensor): [pieces, width] Sequences laid end to end. No sequence may be empty.
    pooling (str): One of `sentence_settings.POOLINGS`, by sentence-transformers' names.
    RETURNS (Tensor): [sequences, width] In float32.
    """
    starts, device = np.cumsum(lengths) - lengths, states.device
    if pooling in ("cls", "lasttoken"):
        chosen = starts if pooling == "cls" else starts + lengths - 1
        return states.index_select(0, upload(chosen, device)).float()
    owners = upload(np.arange(len(starts)).repeat(lengths), device)
    pooled = (states := states.float()).new_zeros(len(starts), states.shape[1])
    if pooling == "max":
        places = owners[:, None].expand_as(states)
        return pooled.scatter_reduce(0, places, states, "amax", include_self=False)
    weights = np.ones(len(states), np.float32)
    if pooling == "weightedmean":  # The weights grow with the position.
        weights += np.arange(len(states)) - starts.repeat(lengths)
    weights /= np.add.reduceat(weights, starts).repeat(lengths)
    return pooled.index_add(0, owners, states * upload(weights, device)[:, None])


def _check_pieces(
    name: str, tokenizer: Any, settings: SentenceSettings, lowercases: bool
) -> None:
    """Refuse a model whose input, or the pooled part of it, would be built wrongly."""
    pieces, prompt = PieceTokenizer(tokenizer, NO_LIMIT), settings.prompt

    def split(text: str) -> list[int]:
        return pieces.encode(text)[0]

    own = tokenizer(prompt + _SAMPLE, verbose=False)
    if split(prompt) != tokenizer.encode(prompt, add_special_tokens=False):
        raise unsupported(name, f"has special tokens in its prompt {prompt!r}")
    framed = pieces.prefix + split(prompt + _SAMPLE) + pieces.suffix
    if own["input_ids"] != framed or any(own.get("token_type_ids", ())):
        raise unsupported(name, "has a tokenizer with an unusual template")
    if lowercases and split(_SAMPLE) != split(_SAMPLE.lower()):
        raise unsupported(name, "sets do_lower_case, but has a cased tokenizer")
    # sentence-transformers would move the first piece and the pieces' weights, and
    # would take the piece of a prompt's last space for the text's first.
    is_plain = settings.pooling not in ("cls", "weightedmean")
    is_plain &= split(prompt) == split(prompt.rstrip())
    if prompt and not (settings.pools_prompt or is_plain):
        raise unsupported(name, "sets include_prompt to false")


class _Engine:
    """An encoder made ready for one device in one process."""

    def __init__(self, encoder: SentenceEncoder, device: str, precision: str) -> None:
        checkpoint, place = encoder.checkpoint, resolve_device(device)
        self._cutter, self._pooling = encoder.make_cutter(), encoder.settings.pooling
        backend = "int8" if precision == "int8" else place.type
        self._budget = PieceBudget(_BATCH_PIECES[backend])
        self._lock = threading.Lock()  # The packed pass reuses its buffers.
        self._encode: Callable[[Batch], Tensor]
        self._is_packed = has_fast_path(checkpoint.model)
        if self._is_packed:
            # The multilingual DeBERTa overflows in float16.
            if precision == "auto" and "deberta" in checkpoint.model.config.model_type:
                precision = "float32"
            precision = resolve_precision(precision, place)
            self._encode = build_encoder(checkpoint, place, precision)
        else:
            # Some of these models, such as T5, overflow in float16.
            dtype = output_dtype("float32" if precision == "auto" else precision)
            model = inference_copy(checkpoint.model, place, dtype)
            pad_id = checkpoint.tokenizer.pad_token_id
            self._encode = partial(padded_states, model, pad_id)

    def embed(self, texts: Sequence[Text]) -> NDArray[np.float32]:
        """Return the texts' unit vectors, of shape [texts, width]."""
        return self._cutter.embed(texts, self._embed_windows)

    @torch.inference_mode()
    def _embed_windows(self, inputs: Sequence[MaskedInput]) -> NDArray[np.float32]:
        sizes = [len(x.ids) for x in inputs]

        def fits(first: int, last: int) -> bool:
            padded = (last + 1 - first) * sizes[first]
            return self._is_packed or padded <= self._budget.pieces

        with self._lock:
            parts = self._budget.run(lambda some: self._pool(inputs[some]), sizes, fits)
        vectors = torch.cat(parts).cpu()
        if not vectors.isfinite().all():
            raise ValueError(
                "The encoder gave vectors that are not finite. In float16 that is an "
                "overflow: set its precision to 'bfloat16' or 'float32'."
            )
        return vectors.numpy()

    def _pool(self, windows: Sequence[MaskedInput]) -> Tensor:
        """Return the vectors of a batch of windows, of shape [windows, width]."""
        batch = pack([[window] for window in windows], None)
        return pool(self._encode(batch), batch.counts, self._pooling)
