"""The paper's PLMTuning: a new classification head on a pretrained encoder."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
)

from ..base.compatibility import check_version
from ..base.files import read_saved_json
from ..base.inputs import TextInput
from ..models.batches import MaskedInput
from ..models.checkpoint import is_t5_encoder, load_encoder
from ..models.passes import Pass
from ..models.sentence_settings import SentenceSettings, read_sentence_settings
from ..models.sentences import pool
from .pretrained import Part, PretrainedClassifier, find_pieces, truncate, uncut

FORMAT_VERSION = 1
_FILE = "head.json"


class HeadClassifier(PretrainedClassifier):
    """Classifies with a new head. See `HeadClassifier.v1` for the options.

        logits = W pool(encoder states) + b

    With `mean_pooling=False`, the model's own head reads the first piece instead, as in the
    paper. An aspect is marked by a special token on each side. A paraphrase is read in both
    orders, and the two probabilities are averaged.
    """

    kind = "HeadClassifier"

    def __init__(
        self,
        *settings: Any,
        mean_pooling: bool | None = None,
        multi_label: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(*settings, **options)
        self._mean_pooling = mean_pooling
        self.multi_label = multi_label

    def save(self, folder: Path) -> None:
        """Write the model, and in head.json the settings that its weights depend on."""
        # transformers neither pools, nor marks an aspect, nor swaps a pair. Where it
        # would predict otherwise, the weights' file gets a name that it does not load.
        differs = (
            self._sentence or self.task.needs == "aspect" or self.task.is_symmetric
        )
        variant = "spacy" if differs else None
        self.checkpoint.save(folder, variant)
        sentence = self._sentence and self._sentence._asdict()
        state: dict[str, object] = {"version": FORMAT_VERSION, "sentence": sentence}
        state |= {"multi_label": self.multi_label, "variant": variant}
        (folder / _FILE).write_text(json.dumps(state, indent=2), encoding="utf-8")

    def _load(self, labels: Sequence[str], folder: Path | None) -> None:
        """Load the encoder with a new or a saved head, and settle how it is pooled."""
        name, revision, variant = self.name, self.revision, None
        # None takes the model's whole head. Version 0.1 saved no other setting.
        self._sentence = SentenceSettings() if self._mean_pooling else None
        if folder is not None:
            name, revision = str(folder), None
            self.multi_label = False
            if (folder / _FILE).exists():
                state = read_saved_json(folder / _FILE, "version")
                check_version(state["version"], FORMAT_VERSION, "classification head")
                sentence, variant = state["sentence"], state["variant"]
                self._sentence = sentence and SentenceSettings(**sentence)
                self.multi_label = state["multi_label"]
        # T5's head for sequences is on its decoder, which a sentence encoder lacks.
        is_t5 = is_t5_encoder(name, revision)
        checkpoint = load_encoder(
            name,
            revision,
            AutoModelForTokenClassification
            if is_t5
            else AutoModelForSequenceClassification,
            variant=variant,
            id2label=dict(enumerate(labels)),
            label2id={label: i for i, label in enumerate(labels)},
            problem_type=f"{'multi' if self.multi_label else 'single'}_label_classification",
            ignore_mismatched_sizes=True,
        )
        if folder is None:
            checkpoint = checkpoint.with_nfkc()
            if self._mean_pooling is None:
                self._sentence = read_sentence_settings(name, revision)
        if self._sentence is None and is_t5:
            raise ValueError(
                f"'{name}' has no head of its own. Leave out mean_pooling."
            )
        self._use(checkpoint, self._sentence.max_length if self._sentence else None)
        tokenizer = checkpoint.tokenizer
        # The paper marks an aspect with [unused1], which only BERT has. Like it, the
        # fallbacks are tokens that no text produces.
        markers = (tokenizer.get_vocab().get("[unused1]"), tokenizer.mask_token_id)
        found = (x for x in markers if x is not None)
        self._marker = next(found, tokenizer.eos_token_id)

    def _inputs(self, item: TextInput) -> list[MaskedInput]:
        if self.task.is_symmetric and item.pair is not None:
            return [self._input(item), self._input(TextInput(item.pair, item.text))]
        return [self._input(item)]

    def _input(self, item: TextInput) -> MaskedInput:
        """Tokenize an item, with the encoder's prompt, and note which pieces to pool."""
        pieces, sentence = self.pieces, self._sentence
        prompt = sentence.prompt if sentence else ""
        ids, places = pieces.encode(prompt + item.text)
        offsets = [(start - len(prompt), end - len(prompt)) for start, end in places]
        start = find_pieces(offsets, 0, 0)[0] if prompt else 0
        prefix, ids, offsets = pieces.prefix + ids[:start], ids[start:], offsets[start:]
        text = Part(ids)
        if item.aspect is not None:
            first, last = find_pieces(offsets, *item.aspect)
            marked = [self._marker, *ids[first:last], self._marker]
            text = Part([*ids[:first], *marked, *ids[last:]], (first, last + 2))
        parts = [uncut(prefix), text]
        if item.pair is not None:
            parts += [uncut(pieces.separator), Part(pieces.encode(item.pair)[0])]
        kept = truncate([*parts, uncut(pieces.suffix)], self._length)
        ids = [piece for part in kept for piece in part]
        read = np.arange(len(ids))
        if sentence is None or sentence.pooling == "cls":
            read = read[:1]
        elif prompt and not sentence.pools_prompt:
            read = read[min(len(prefix), len(ids) - 1) :]
        second = sum(map(len, kept[:3])) if pieces.has_types else len(ids)
        return MaskedInput(np.array(ids, np.int64), second, read)

    def _logits(self, forward: Pass) -> Tensor:
        model = self.checkpoint.model
        if self._sentence is None:
            logits = forward.class_logits()
        else:
            # Models name their heads differently, but each ends in a linear layer.
            head = (x for x in model.children() if x is not model.base_model)
            layers = [x for y in head for x in y.modules() if isinstance(x, nn.Linear)]
            pooled = pool(forward.states, forward.batch.counts, self._sentence.pooling)
            logits = layers[-1](pooled.to(forward.states.dtype))
        return logits.reshape(-1, 1 + self.task.is_symmetric, len(self.labels))
