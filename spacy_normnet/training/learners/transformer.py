"""The transformer learner: the embeddings learner, on an encoder that it fine-tunes."""

import math
from dataclasses import replace
from operator import ne
from typing import Any

import numpy as np

from ...base.cache import digest
from ...base.files import replacing_folder
from ...base.inputs import TextInput
from ...base.metrics import Array, bootstrap, difference, macro_auc, score
from ...io.splits import text_folds
from ...models.sentence_settings import (
    DEFAULT_ENCODER,
    MULTILINGUAL_ENCODER,
    MULTILINGUAL_PAIR_ENCODER,
    PAIR_ENCODER,
)
from ...models.sentence_tuning import BATCH_ROWS, tune_encoder
from ...models.sentences import SentenceEncoder
from ...textcat.linear import LinearHead, balance, fit_head, to_probabilities
from ..aspects import add_bystanders, add_distractors
from ..data import TrainingData
from ..validation import Fold, hold_out
from . import Hyperparameters, LearnerSettings
from .embeddings import EmbeddingLearner, standardize

# The most pieces of an input that are learned from: of a text, and of two read together.
_MAX_LENGTH = (128, 256)
# Small data gets more epochs, up to five, to reach the fewest steps.
_FEWEST_STEPS, _MOST_EPOCHS, _MOST_STEPS = 100, 5, 1500
# From so many rows on, a tenth of them is enough to calibrate on. Else it is a fifth.
_MANY_ROWS = 2000
# Labelled target rows are tuned on if they are more than this fraction of the source.
_TUNED_TARGET = 0.1
# scikit-learn's C for the head that the encoder is tuned toward. A head that fitted the
# rows more closely would leave no loss to learn from, above all with many labels.
_PROBE_C = 1.5
# A cross-encoder is slow. So its trials and heads get only so many rows, and this fraction
# of its layers, the lowest ones, is not tuned.
_JOINT_ROWS, _JOINT_FIXED = 1500, 1 / 3
# To count as symmetric, pairs must be this many and give this AUC. Up to three times as
# many are read in both orders to find out.
_ORDER_ROWS, _LEAST_AUC = 200, 0.65


class TransformerLearner(EmbeddingLearner):
    """Fine-tunes the encoder once, and fits the embeddings learner's heads on its vectors.

    Until `tune` is called, fits use the pretrained encoder, so that all trials are quick.
    Pairs and aspects get a cross-encoder that was trained on entailment. Their words get no
    weight, since a bag of words can only learn shortcuts there.
    """

    def __init__(self, settings: LearnerSettings) -> None:
        self._is_joint = settings.task != "text"
        super().__init__(settings)
        if self._is_joint:
            self.most_rows = _JOINT_ROWS
            self.candidates = tuple(Hyperparameters(x, 0.0) for x in (1.0, 8.0))

    def prepare(self, data: TrainingData) -> None:
        if self.settings.task == "inference" and self._is_symmetric(data):
            self.settings = self.settings._replace(task="paraphrase")
        super().prepare(data)

    def tune(self, data: TrainingData) -> Fold:
        """Fine-tune on all but some held-out rows, unless the cache has the result.

        A few labelled target rows teach only the heads, so that adding some is quick.
        """
        fold = hold_out(data, 10 if len(data.source) >= _MANY_ROWS else 5)[0]
        taught = data.labelled[len(data.source) :]
        is_many = len(taught) > _TUNED_TARGET * len(data.source)
        part = add_bystanders(replace(fold.data, target=taught if is_many else ()))
        used = {label for row in part.labelled for label in row.labels or ()}
        part = replace(part, labels=tuple(x for x in data.labels if x in used))
        masked = part.masked_items("words" if data.lang == "en" else "letters")
        self.steps = self.settings.steps or self._count_steps(part.items, masked)
        variants = add_distractors(part, masked or part.items)
        rows = [(x.item, x.labels) for x in part.labelled], len(part.source), variants
        settings = self.settings.task, self.steps, data.seed
        key = digest(self._stamp, settings, part.labels, data.multi_label, rows)
        folder, device = (
            self.settings.folder / f"tuned-v1-{key.hex()}",
            self._encoder.device,
        )
        if folder.exists():
            self._use(SentenceEncoder.from_disk(folder, device, "auto"))
        else:
            self._use(self._tune(part, variants, self.steps))
            if self.settings.is_folder_kept:
                with replacing_folder(folder) as scratch:
                    self._encoder.to_disk(scratch)
        self._calibrate(fold.data, fold.in_domain)
        return fold

    def model_config(self) -> dict[str, Any]:
        return super().model_config() | {"joint": self._is_joint}

    def _load_encoder(self, device: str) -> SentenceEncoder:
        english, other = DEFAULT_ENCODER, MULTILINGUAL_ENCODER
        if self._is_joint:
            english, other = PAIR_ENCODER, MULTILINGUAL_PAIR_ENCODER
        default = english if self.settings.is_english else other
        self.encoder = self.settings.encoder or default
        return SentenceEncoder.for_tuning(self.encoder, device)

    def _augment(self, data: TrainingData) -> TrainingData:
        return add_bystanders(data)

    def _count_steps(self, items: list[TextInput], masked: list[TextInput]) -> int:
        """Plan one epoch for texts. A joint encoder reads each row twice, raw or masked."""
        epoch = math.ceil(len(items) / BATCH_ROWS)
        epochs = (
            2 / (1 + sum(map(ne, items, masked)) / len(items)) if self._is_joint else 1
        )
        fewest = min(_FEWEST_STEPS, _MOST_EPOCHS * epoch)
        return int(np.clip(epochs * epoch, fewest, _MOST_STEPS))

    def _tune(
        self, data: TrainingData, variants: list[TextInput], steps: int
    ) -> SentenceEncoder:
        """Fine-tune toward the head that fits the raw rows, with balanced class weights.

        variants (list[TextInput]): A second wording of each row, which is to score alike.
        """
        model, some = self._make_model(), data.thinned(self.most_rows)
        (vectors,) = model.features(some.items, self.embed)
        head = _fit_probe(vectors, some.gold, some.weights, len(data.labels))
        gold, weights = data.gold, data.weights / data.weights.mean()
        if data.multi_label:
            weights = np.column_stack([balance(x, weights) for x in gold.T])
        else:
            gold, weights = (
                np.eye(len(data.labels))[gold],
                balance(gold, weights)[:, None],
            )
        # Each order of a paraphrase is a row of its own.
        wordings = [
            list(dict.fromkeys(views))
            for pair in zip(data.items, variants, strict=True)
            for views in zip(*map(model.readings, pair), strict=True)
        ]
        return tune_encoder(
            self._encoder,
            wordings,
            head,
            *(x.repeat(len(wordings) // len(gold), 0) for x in (gold, weights)),
            multi_label=data.multi_label,
            steps=steps,
            max_length=_MAX_LENGTH[self._is_joint],
            seed=data.seed,
            fixed_fraction=_JOINT_FIXED * self._is_joint,
        )

    def _is_symmetric(self, data: TrainingData) -> bool:
        """Check by cross-validation whether both orders of a pair clearly beat one.

        A wrong yes would make the model blind to direction, so in doubt the answer is no.
        """
        rows = sorted(data.source, key=lambda x: digest(data.seed, x.item))
        if len(rows := rows[: 3 * _ORDER_ROWS]) < _ORDER_ROWS:
            return False
        gold, model = data.encode(rows), self._make_model()
        swapped = [TextInput(x.item.pair or "", x.item.text) for x in rows]
        (forward,), (backward,) = (
            model.features(x, self.embed) for x in ([x.item for x in rows], swapped)
        )
        aucs = []
        for vectors in (forward, backward, forward + backward):
            predicted = np.zeros((len(rows), len(data.labels)))
            for train, held_out in text_folds(rows, 5, data.seed):
                ones = np.ones(len(train))
                head = _fit_probe(vectors[train], gold[train], ones, len(data.labels))
                predicted[held_out] = to_probabilities(
                    head(vectors[held_out]), data.multi_label
                )
            aucs.append(macro_auc(gold, predicted))
        gain = bootstrap(difference(aucs[2], aucs[0]), [x.item.key for x in rows], 200)
        _, backwards, both = (score(x, len(rows)) for x in aucs)
        return gain.low > 0 and both > max(backwards, _LEAST_AUC)


def _fit_probe(vectors: Array, gold: Array, weights: Array, labels: int) -> LinearHead:
    """Fit logistic regression on standardized vectors, and return it for the raw ones."""
    centre, scale = standardize([vectors])
    head = fit_head((vectors - centre) * scale, gold, weights, labels, _PROBE_C)
    matrix = scale[:, None] * head.weights
    return LinearHead(matrix, head.bias - centre @ matrix)
