"""A linear classifier: logistic regression on the TF-IDF of words and word pairs.

    logits = features W + b

The probabilities are their softmax or, with several labels a row, the sigmoid of each.
"""

import gzip
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors.numpy import load, save
from scipy.special import expit, softmax

from ..base.compatibility import check_version
from ..base.inputs import TextInput
from ..base.metrics import Array
from .familiarity import Profile
from .tasks import get_task
from .word_features import FORMAT_VERSION, HashedSet, WordFeatures

# scikit-learn's C.
INVERSE_PENALTY = 2.0
# The logit of an outcome that never occurs in the training data.
_NEVER = -20.0


class LinearHead(NamedTuple):
    """A linear layer.

    weights (Array): [features, labels]
    bias (Array): [labels]
    """

    weights: Array
    bias: Array

    def __call__(self, features: Any) -> Array:
        return np.asarray(features @ self.weights + self.bias)

    def add(self, other: "LinearHead") -> "LinearHead":
        return LinearHead(self.weights + other.weights, self.bias + other.bias)

    def scale(self, factor: float) -> "LinearHead":
        return LinearHead(factor * self.weights, factor * self.bias)

    def to_matrix(self) -> Array:
        """Return the stored form, [labels, features + 1], with the bias in the last column."""
        return np.ascontiguousarray(np.vstack(self).T, np.float32)

    @classmethod
    def from_matrix(cls, matrix: Array) -> "LinearHead":
        return cls(np.ascontiguousarray(matrix[:, :-1].T), matrix[:, -1])


class Reading(NamedTuple):
    """What a classifier computes for some inputs.

    logits (Array): [rows, labels]
    words (Any): [rows, columns] The sparse word features.
    vectors (Array): [rows, width] The encoder's features. Without one, the width is 0.
    """

    logits: Array
    words: Any
    vectors: Array

    @property
    def features(self) -> Any:
        """The features in which inputs are compared: the vectors, or else the words."""
        return self.vectors if self.vectors.shape[1] else self.words


def to_probabilities(logits: Array, multi_label: bool) -> Array:
    """Apply a softmax to [rows, labels] logits or, with `multi_label`, a sigmoid."""
    logits = logits.astype(float)
    return np.asarray(expit(logits) if multi_label else softmax(logits, axis=1))


def balance(gold: Array, weights: Array) -> Array:
    """Rescale sample weights so that every label has the same total weight.

    gold (Array): [rows] The index of each row's label.
    RETURNS (Array): [rows] Weights with the same sum as before.
    """
    labels = gold.astype(int)
    balanced = weights / np.bincount(labels, weights)[labels]
    return np.asarray(balanced * weights.sum() / balanced.sum())


def fit_head(
    features: Any, gold: Array, weights: Array, labels: int, inverse_penalty: float
) -> LinearHead:
    """Fit an L2-regularized logistic regression, with balanced class weights.

    It minimizes C * sum_i weight_i * cross_entropy_i + |W|^2 / 2. With several labels a
    row, each label gets a binary regression of its own.

    features (Any): [rows, features], dense or sparse.
    gold (Array): [rows] indices of labels, or [rows, labels] booleans.
    weights (Array): [rows] Sample weights.
    labels (int): The number of labels, including any that no row has.
    inverse_penalty (float): C.
    """
    # Predicting needs no scikit-learn, which is slow to import.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if gold.ndim == 2:
        heads = [fit_head(features, x, weights, 2, inverse_penalty) for x in gold.T]
        # Each label's logit is the logit of yes minus that of no.
        yes, no = (np.stack([x.to_matrix()[i] for x in heads]) for i in (1, 0))
        return LinearHead.from_matrix(yes - no)
    matrix = np.zeros((labels, features.shape[1] + 1), np.float32)
    matrix[:, -1] = _NEVER
    present = np.unique(gold).astype(int)
    if len(present) == 1:
        matrix[present] = 0
        return LinearHead.from_matrix(matrix)
    # L-BFGS would hold twenty copies of the weights, in double precision.
    model = LogisticRegression(C=inverse_penalty, solver="newton-cg", tol=1e-5)
    with warnings.catch_warnings():
        # In float32 the line search ends at the rounding error, and says so.
        warnings.filterwarnings("ignore", message=".*[Ll]ine [Ss]earch")
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(features, gold, sample_weight=balance(gold, weights))
    fitted = np.column_stack([model.coef_, model.intercept_])
    # For two labels, scikit-learn keeps only their difference.
    matrix[present] = np.vstack([-fitted, fitted]) / 2 if len(fitted) == 1 else fitted
    return LinearHead.from_matrix(matrix)


class LinearClassifier:
    """Classifies an input by its words. See `WordFeatures` for the features.

    task (str): "text", "aspect", or "inference" for any pair.
    profile (Profile | None): What inputs are compared with, to tell how familiar they are.
    """

    kind = "LinearClassifier"
    words: WordFeatures
    word_head: LinearHead
    profile: Profile | None = None

    def __init__(self, task: str = "text") -> None:
        self.task = get_task(task)
        self.labels: tuple[str, ...] = ()
        self.multi_label = False

    def fit(
        self,
        items: Sequence[TextInput],
        labels: Sequence[str],
        gold: Array,
        weights: Array | None = None,
        variants: Sequence[TextInput] = (),
        inverse_penalty: float = INVERSE_PENALTY,
    ) -> Self:
        """Learn from labelled inputs. See `fit_head` for `gold` and `inverse_penalty`.

        variants (Sequence[TextInput]): Another wording of each input, such as a masked one.
            Each wording then gets half of the input's weight.
        """
        self.labels, self.multi_label = tuple(labels), gold.ndim == 2
        self.words = WordFeatures.from_items(items)
        weights = np.ones(len(items)) if weights is None else weights
        copies = 1 + bool(variants)
        self.word_head = fit_head(
            self.words.transform([*items, *variants]),
            np.concatenate([gold] * copies),
            np.tile(weights / copies, copies),
            len(labels),
            inverse_penalty,
        )
        return self

    def add_heads(self, words: LinearHead, vectors: LinearHead) -> None:
        """Add a head on word features, and one on vectors, to the model's own."""
        self.word_head = self.word_head.add(words)

    def read(self, items: Sequence[TextInput]) -> Reading:
        """Compute the features and the logits of one or more inputs."""
        words = self.words.transform(items)
        return Reading(self.word_head(words), words, np.zeros((len(items), 0)))

    def predict(self, items: Sequence[TextInput]) -> list[list[float]]:
        """Predict each item's probability of each label."""
        if not items:
            return []
        logits = self.read(items).logits
        return list(to_probabilities(logits, self.multi_label).tolist())

    def save(self, folder: Path) -> None:
        """Write the settings as JSON, and the hashes and weights as safetensors."""
        folder.mkdir(parents=True, exist_ok=True)
        state = {
            "version": FORMAT_VERSION,
            "multi_label": self.multi_label,
            "splitting": self.words.splitting,
            "hashes": self.words.common.size,
        }
        compressed = gzip.compress(json.dumps(state).encode(), mtime=0)
        (folder / "features.json.gz").write_bytes(compressed)
        arrays = {"common": self.words.common.members, "idf": self.words.idf}
        arrays["weights"] = self.word_head.to_matrix()
        arrays |= self.profile._asdict() if self.profile else {}
        (folder / "model.safetensors").write_bytes(save(arrays))

    def initialize(self, labels: Sequence[str], folder: Path | None = None) -> None:
        """Read what `save` wrote. This model cannot be trained step by step."""
        if folder is None:
            raise ValueError(
                f"The {self.kind} is fitted by `spacy-normnet train`, not by `spacy "
                "train` or nlp.initialize(). List it under frozen_components."
            )
        state = json.loads(gzip.decompress((folder / "features.json.gz").read_bytes()))
        if isinstance(state, list):  # Version 1 is the features alone.
            state = {"multi_label": False, "splitting": 1, "features": state}
        elif state["version"] != 2:
            check_version(state["version"], FORMAT_VERSION, "classifier")
        arrays = load((folder / "model.safetensors").read_bytes())
        self.labels, self.multi_label = tuple(labels), state["multi_label"]
        idf, weights, splitting = arrays["idf"], arrays["weights"], state["splitting"]
        if names := state.get("features"):  # Versions 1 and 2 list them in clear.
            self.words, weights = WordFeatures.from_names(
                names, idf, weights, splitting
            )
        else:
            common = HashedSet(state["hashes"], arrays["common"])
            self.words = WordFeatures(common, idf, splitting)
        self.word_head = LinearHead.from_matrix(weights)
        parts = [arrays[x] for x in Profile._fields if x in arrays]
        self.profile = Profile(*parts) if parts else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle, and convert any features of version 1 or 2."""
        vars(self).update(state)
        old: Any = state.get("words")
        if hasattr(old, "names"):
            self.words, weights = WordFeatures.from_names(
                old.names, old.vectorizer.idf_, self.word_head.to_matrix(), old.version
            )
            self.word_head = LinearHead.from_matrix(weights)
