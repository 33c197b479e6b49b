"""Two ways to score how well each word of a text matches each word of its translation."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel

from ..encoders.checkpoint import load_checkpoint
from .running import Runtime, most_pieces
from .translator import Translator
from .words import Pieces, Words, cut_into_pieces

Pair = tuple[Pieces, Pieces]


class AttentionAligner:
    """Scores by the attention that the translator pays to a word as it writes another."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self.runtime, self.most_pieces = translator.runtime, translator.most_pieces
        # Fused attention gives no weights. T5's halves each have a config of their own.
        model = translator.model
        if model.config.model_type == "fsmt":
            raise ValueError(
                f"The tokenizer of '{translator.name}' cannot read its own translations, "
                "as --align attention needs. Give --align embeddings."
            )
        for part in (model, model.get_encoder(), model.get_decoder()):
            part.set_attn_implementation("eager")

    def encode(self, words: Words, *, is_target: bool) -> Pieces:
        tokenizer = self._translator.tokenizer
        prefix = "" if is_target else self._translator.prefix
        return cut_into_pieces(tokenizer, words, prefix=prefix, is_target=is_target)

    def match(self, pairs: Sequence[Pair]) -> list[np.ndarray]:
        translator = self._translator
        layers = translator.model(
            **self.runtime.inputs([x.ids for x, _ in pairs], translator.tokenizer),
            labels=self.runtime.pad([x.ids for _, x in pairs], -100),
            output_attentions=True,
            use_cache=False,
        ).cross_attentions
        # The lower layers and the last attend least to the word that is being translated.
        upper = layers[len(layers) // 2 : -1] or layers[-1:]
        weights = torch.stack(upper).float().mean((0, 2)).cpu().numpy()
        return [
            _balance(x.shares @ paid[: len(y.ids), : len(x.ids)].T @ y.means.T)
            for paid, (x, y) in zip(weights, pairs, strict=True)
        ]


class EmbeddingAligner:
    """Scores by the cosine of words' vectors in a multilingual encoder."""

    def __init__(self, name: str, runtime: Runtime) -> None:
        checkpoint, _ = load_checkpoint(AutoModel, name)
        if checkpoint.model.config.is_encoder_decoder:
            raise ValueError(
                f"'{name}' is a sequence-to-sequence model. Give --encoder a multilingual "
                "encoder, or give --align attention."
            )
        self.runtime, self.most_pieces = runtime, most_pieces(checkpoint)
        self._tokenizer = checkpoint.tokenizer
        self._model = runtime.place(checkpoint.model, name)

    def encode(self, words: Words, *, is_target: bool) -> Pieces:
        return cut_into_pieces(self._tokenizer, words)

    def match(self, pairs: Sequence[Pair]) -> list[np.ndarray]:
        sources, targets = (self._embed(side) for side in zip(*pairs, strict=True))
        return [_center(x @ y.T) for x, y in zip(sources, targets, strict=True)]

    def _embed(self, texts: Sequence[Pieces]) -> list[np.ndarray]:
        inputs = self.runtime.inputs([x.ids for x in texts], self._tokenizer)
        layers = self._model(**inputs, output_hidden_states=True).hidden_states
        # The top layers of a sentence encoder make a sentence's words all alike.
        states = layers[2 * len(layers) // 3].float().cpu().numpy()
        vectors = (
            x.means @ y[: len(x.ids)] for x, y in zip(texts, states, strict=True)
        )
        return [
            x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9) for x in vectors
        ]


# Their `match` scores a batch of pairs, each as an array of [source words, target words].
Aligner = AttentionAligner | EmbeddingAligner


def _balance(attention: np.ndarray) -> np.ndarray:
    """Discount the source words that draw attention from everywhere."""
    shares = attention / attention.sum(0).clip(1e-9)
    return shares / np.sqrt(shares.sum(1, keepdims=True).clip(1e-9))


def _center(cosines: np.ndarray) -> np.ndarray:
    """Discount the words that resemble all others."""
    return cosines - (cosines.mean(0) + cosines.mean(1, keepdims=True)) / 2
