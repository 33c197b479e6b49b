"""The embeddings learner: linear heads on a frozen sentence encoder and on words."""

from collections.abc import Sequence

import numpy as np
import regex

from ...base.cache import DiskCache, digest
from ...base.inputs import TextInput
from ...base.metrics import Array
from ...base.progress import progress
from ...base.thinc_backend import follow_spacy
from ...models.sentence_settings import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from ...models.sentences import SentenceEncoder
from ...models.text_windows import Text
from ...textcat.embeddings import EmbeddingClassifier
from ...textcat.linear import LinearClassifier, LinearHead, Reading, fit_head
from ..adaptation import correction_weight, invariant_projection, self_train
from ..data import TrainingData
from . import Hyperparameters, LearnerSettings
from .linear import LinearLearner

# scikit-learn's C, for each class. With more classes each has fewer rows, and needs larger
# weights to stand out from the others.
_C_PER_CLASS = 0.35
# The sample weight of a label's own name, as an example of that label.
_LABEL_NAME_WEIGHT = 2.0
# Unlike `re`, `regex` keeps the vowel signs of Hindi or Thai within a word.
_NAME_WORD = regex.compile(r"[^\W\d_]{2,}")
# The fraction of the shift in mean logits that is removed. Removing all of it would be
# wrong where a label has really become rarer.
_CENTRING = 0.4
# So many rows of the source, and of the target, are embedded a second time, masked.
_MASKED_ROWS = 600
_TEXTS_AT_ONCE = 512


class EmbeddingLearner(LinearLearner):
    """Adds a logistic regression on sentence vectors to the linear learner's on words.

    The logits are V v + a W x, for a text's standardized vector v and its word features x.
    The two heads are fitted apart, and `prepare` chooses the word weight a. With d the
    change that masking makes to a vector, V minimizes

        sum(s * CE(V v, y)) + (|V|^2 + 300 mean(|V d|^2)) / (2 C)

    where s is the class-balanced sample weight and CE the cross-entropy. `_adapt` describes
    what unlabelled target rows change.
    """

    factory = "embedding_classifier"
    candidates: tuple[Hyperparameters, ...] = (
        Hyperparameters(word_weight=0.5),
        Hyperparameters(8.0, word_weight=0.5),
        Hyperparameters(word_weight=0.0),
    )

    def __init__(self, settings: LearnerSettings) -> None:
        super().__init__(settings)
        self._cache = DiskCache(settings.folder / "vectors-v1.sqlite", "vectors")
        self._use(self._load_encoder(follow_spacy("auto")))

    def fit_heads(self, data: TrainingData) -> EmbeddingClassifier:
        model = self._make_model()
        self._fit_words(model, data)

        taught = self._augment(data)
        blocks = model.features(taught.items, self.embed)
        centre, scale = standardize(blocks)
        changes = self._measure_changes([row.item for row in data.source], data)
        projection = scale[:, None] * invariant_projection(changes * scale)
        vectors, gold, weights = self._add_label_names(
            np.hstack(blocks) - centre, taught
        )
        classes = 2 if data.multi_label else len(data.labels)
        weights, bias = fit_head(
            (vectors @ projection).astype(np.float32),
            gold,
            weights,
            len(data.labels),
            _C_PER_CLASS * classes * self.hyperparameters.c_multiplier,
        )
        weights = projection @ weights
        model.vector_head = LinearHead(weights, bias - centre @ weights)
        if data.unlabelled:
            self._adapt(model, data, changes.mean(0), scale)
        return model

    def adapts(self, data: TrainingData) -> bool:
        return True

    def read(self, model: LinearClassifier, items: Sequence[TextInput]) -> Reading:
        assert isinstance(model, EmbeddingClassifier)
        return model.read(items, self.embed)

    def embed(self, texts: Sequence[Text]) -> Array:
        """Return [texts, width] vectors. They are cached in steps, so that a run can resume."""
        keys = {text: digest(self._stamp, text) for text in texts}
        ordered = sorted(keys, key=lambda text: len("".join(text)))
        known: dict[bytes, bytes] = {}
        with progress(len(ordered), "Embedding", "texts") as bar:
            for start in range(0, len(ordered), _TEXTS_AT_ONCE):
                some = {keys[x]: x for x in ordered[start : start + _TEXTS_AT_ONCE]}
                known |= self._cache.get_or_compute(
                    some, lambda new: map(np.ndarray.tobytes, self._encoder.embed(new))
                )
                bar.update(len(some))
        return np.stack([np.frombuffer(known[keys[x]], np.float32) for x in texts])

    def _load_encoder(self, device: str) -> SentenceEncoder:
        default = DEFAULT_ENCODER if self.settings.is_english else MULTILINGUAL_ENCODER
        self.encoder = self.settings.encoder or default
        return SentenceEncoder.from_pretrained(self.encoder, device)

    def _use(self, encoder: SentenceEncoder) -> None:
        """Take the encoder for all later fits."""
        self._encoder = encoder
        self._stamp = digest(encoder.checkpoint.fingerprint(), encoder.settings)

    def _augment(self, data: TrainingData) -> TrainingData:
        """Add any made-up rows that the vector head is to learn from."""
        return data

    def _make_model(self) -> EmbeddingClassifier:
        """Make a model that has the encoder, but no heads yet."""
        model = EmbeddingClassifier(**self.model_config())
        model.encoder = self._encoder
        return model

    def _add_label_names(
        self, vectors: Array, data: TrainingData
    ) -> tuple[Array, Array, Array]:
        """Add each label's name as an example of it, which helps labels with few rows.

        Nothing is added for pairs, aspects, several labels a row, or labels without words.

        vectors (Array): [rows, features] The centred vectors of the labelled rows.
        RETURNS (tuple[Array, Array, Array]): The vectors, labels and sample weights.
        """
        names = [" ".join(_NAME_WORD.findall(label)) for label in data.labels]
        if data.multi_label or self.settings.task != "text" or not all(names):
            return vectors, data.gold, data.weights
        present = np.unique(data.gold)
        added = self.embed(names)[present]
        return (
            np.vstack([vectors, added - added.mean(0)]),
            np.append(data.gold, present),
            np.append(data.weights, np.full(len(present), _LABEL_NAME_WEIGHT)),
        )

    def _adapt(
        self, model: EmbeddingClassifier, data: TrainingData, usual: Array, scale: Array
    ) -> None:
        """Adapt the vector head to the unlabelled target rows, in three steps.

        First the bias loses the drift of the masked phrases: how much more or less they add
        to the logits in the target than in the source. Then it loses 40% of the difference
        in mean logits that remains. Last comes `self_train`.

        usual (Array): [features] The mean change that masking makes to a source vector.
        scale (Array): [features] The factors that standardize a vector.
        """
        weights, bias = model.vector_head
        drift = self._measure_changes(data.unlabelled, data).mean(0) - usual
        source = self.read(model, data.items[: len(data.source)]).logits
        target = [*data.items[len(data.source) :], *data.unlabelled]
        logits, _, vectors = self.read(model, target)
        shift = correction_weight(data) * drift @ weights
        remaining = logits.mean(0) - shift - source.mean(0)
        shift += _CENTRING * correction_weight(data) * remaining

        correction = self_train(vectors * scale, logits - shift, data)
        model.vector_head = LinearHead(
            weights + scale[:, None] * correction.weights,
            bias - shift + correction.bias,
        )

    def _measure_changes(self, items: Sequence[TextInput], data: TrainingData) -> Array:
        """Return [rows, features] raw minus masked vectors, for a sample of the inputs."""
        items = data.sample(items, _MASKED_ROWS)
        raw, masked = (
            np.hstack(self._make_model().features(x, self.embed))
            for x in (items, data.mask(items, "words"))
        )
        return np.asarray(raw - masked)


def standardize(blocks: Sequence[Array]) -> tuple[Array, Array]:
    """Return the centre and scale that give each block of features a mean length of 1.

    Encoders differ tenfold in how far apart their vectors lie, and the penalty must not
    depend on that.
    """
    centres = [block.mean(0, dtype=float) for block in blocks]
    lengths = np.array(
        [
            np.linalg.norm(x - y, axis=1).mean()
            for x, y in zip(blocks, centres, strict=True)
        ]
    )
    # If one text of a pair never changes, comparing the two would only repeat the other.
    is_constant = lengths < 1e-5
    is_constant[2:] |= is_constant[:2].any()
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=~is_constant)
    return np.hstack(centres), scales.repeat([len(x) for x in centres])
