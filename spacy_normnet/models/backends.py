"""Choose how a checkpoint is run, for a device and a precision.

A BERT-like model takes the fast path: `PackedEncoder` in torch, or `Int8Encoder` in ONNX
Runtime. Any other model goes through transformers' own forward pass.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from .batches import Batch
from .bert import PackedEncoder, has_fast_path, read_head
from .checkpoint import Checkpoint
from .devices import inference_copy, upload
from .int8 import Int8Encoder

# Maps a batch to the last hidden states of its masked pieces.
Encode = Callable[[Batch], Tensor]


class Network(Protocol):
    """Maps a batch to a row of outputs for each of its masked pieces: [masks, outputs].

    mixes_lengths (bool): Whether a batch may hold sequences of different lengths.
    """

    mixes_lengths: bool

    def __call__(self, batch: Batch) -> Tensor: ...


def build_network(
    checkpoint: Checkpoint, device: torch.device, precision: str
) -> Network:
    """Prepare a masked LM to map a batch to logits of shape [masks, vocabulary]."""
    model, dtype = checkpoint.model, output_dtype(precision)
    check_int8(model, precision)
    if not has_fast_path(model):
        return TransformersMaskedLM(model, device, dtype)
    head = read_head(model, partial(Tensor.to, device=device, dtype=dtype))
    return PackedNetwork(build_encoder(checkpoint, device, precision), head.logits)


def build_encoder(
    checkpoint: Checkpoint, device: torch.device, precision: str
) -> Encode:
    """Prepare a BERT-like model to map a batch to states of shape [masks, width]."""
    if precision == "int8":
        return Int8Encoder(checkpoint)
    return PackedEncoder.for_inference(
        checkpoint.model, device, output_dtype(precision)
    )


class TransformersMaskedLM:
    """Runs any masked LM through transformers, on batches of equally long sequences."""

    # Convolutions, pooling and Fourier mixing see padding despite an attention
    # mask, which would make a score depend on the rest of its batch.
    mixes_lengths = False

    def __init__(
        self, model: PreTrainedModel, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._model: Any = inference_copy(model, device, dtype)
        # There is no padding, and looking for it would wait for a GPU.
        base: Any = self._model.base_model
        base.warn_if_padding_and_no_attention_mask = lambda *_: None
        self._device = device
        self._takes_types = "token_type_ids" in signature(model.forward).parameters

    def __call__(self, batch: Batch) -> Tensor:
        """Compute the logits, of shape [masks, vocabulary]."""
        shape = (len(batch.lengths), -1)
        # transformers would read an attention mask back, to see whether it is all ones.
        inputs = {"input_ids": upload(batch.ids, self._device).view(shape)}
        if self._takes_types and batch.types.any():
            inputs["token_type_ids"] = upload(batch.types, self._device).view(shape)
        return logits_at(self._model, inputs, upload(batch.masked, self._device))


def logits_at(model: Any, inputs: dict[str, Tensor], masked: Tensor) -> Tensor:
    """Run a masked LM, but its head only at some positions.

    masked (Tensor): [masks] Indices into the flattened `input_ids`.
    RETURNS (Tensor): [masks, vocabulary]
    """
    narrowed = False

    def keep_masked(module: Any, arguments: Any, output: Any) -> None:
        nonlocal narrowed
        if output[0].shape[:2] == inputs["input_ids"].shape:
            states = output[0].flatten(0, 1).index_select(0, masked)
            output[next(iter(output))] = states.unsqueeze(0)
            narrowed = True

    with model.base_model.register_forward_hook(keep_masked):
        logits: Tensor = model(**inputs, return_dict=True).logits.flatten(0, 1)
    return logits if narrowed else logits.index_select(0, masked)


def pad(batch: Batch, pad_id: int | None, device: torch.device) -> dict[str, Tensor]:
    """Turn a batch into a transformers model's arguments, each [sequences, length]."""
    attended = np.arange(batch.lengths.max()) < batch.lengths[:, None]
    ids, types = np.full(attended.shape, pad_id or 0), np.zeros(attended.shape)
    ids[attended], types[attended] = batch.ids, batch.types
    arrays = {"input_ids": ids, "attention_mask": attended}
    if types.any():
        arrays["token_type_ids"] = types
    return {key: upload(x.astype(np.int64), device) for key, x in arrays.items()}


def padded_states(encoder: Any, pad_id: int | None, batch: Batch) -> Tensor:
    """Run a transformers encoder with padding, for states of shape [masks, width]."""
    states: Tensor = encoder(**pad(batch, pad_id, encoder.device)).last_hidden_state
    return states.flatten(0, 1)[upload(batch.padded_places, encoder.device)]


@dataclass
class PackedNetwork:
    """A head on top of an encoder that needs no padding.

    head (Callable): Maps [masks, width] states to a row of outputs for each.
    """

    encode: Encode
    head: Callable[[Tensor], Tensor]
    mixes_lengths: bool = True

    def __call__(self, batch: Batch) -> Tensor:
        return self.head(self.encode(batch))


def check_int8(model: PreTrainedModel, precision: str) -> None:
    """Refuse the precision "int8" for a model that has no fast path."""
    if precision == "int8" and not has_fast_path(model):
        raise ValueError(
            "Precision 'int8' supports BERT, DistilBERT, RoBERTa and XLM-R models, and "
            f"classifiers on DeBERTa-v3. This one is a {model.config.model_type}. Use 'auto'."
        )


def output_dtype(precision: str) -> torch.dtype:
    """Return the dtype of an encoder's states at a precision. int8 gives float32."""
    dtype: torch.dtype = getattr(torch, "float32" if precision == "int8" else precision)
    return dtype
