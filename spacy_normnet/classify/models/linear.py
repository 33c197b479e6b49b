"""A linear classifier: TF-IDF of words and word pairs, and logistic regression."""

import gzip
import json
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load, save
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from ...text.inputs import TextInput
from .tasks import get_task

# Chinese, Japanese and Thai have no spaces, so each of their characters is a token.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|[^\w\s]")
_ASPECT_WINDOW = 4
# With fewer texts, a feature that comes once is worth keeping.
_MANY_TEXTS = 1000


def extract_features(item: TextInput) -> list[str]:
    """List an input's features.

    Saved models depend on these, so a change needs a new format version.
    """
    words = _split(item.text)
    features = _with_pairs(words)
    if item.pair is not None:
        others = _split(item.pair)
        shared, either = {*words} & {*others}, {*words, *others}
        features += [f"pair:{x}" for x in _with_pairs(others)]
        features += [f"both:{x}" for x in sorted(shared)]
        features += [f"new:{x}" for x in others if x not in shared]
        overlap = len(shared) / (len(either) or 1)
        features += [f"overlap:{step}:{overlap > step / 10}" for step in range(1, 10)]
    if item.aspect is not None:
        start, end = item.aspect
        near = _split(item.text[:start])[-_ASPECT_WINDOW:]
        near += ["<aspect>", *_split(item.text[end:])[:_ASPECT_WINDOW]]
        features += [f"near:{x}" for x in _with_pairs(near)]
        features += [f"aspect:{x}" for x in _split(item.text[start:end])]
    return features


class LinearClassifier:
    """Gives an input one of several labels, by its words.

    task (str): "text", "aspect", or "inference" for any pair.
    """

    kind = "LinearClassifier"

    def __init__(self, task: str = "text") -> None:
        self.task = get_task(task)
        self.labels: tuple[str, ...] = ()

    def fit(
        self,
        items: Sequence[TextInput],
        labels: Sequence[str],
        variants: Sequence[TextInput] = (),
        inverse_penalty: float = 2.0,
    ) -> Self:
        """Learn from labelled inputs. Each label counts the same, however rare.

        variants (Sequence[TextInput]): Another wording of each input, to share its weight.
        inverse_penalty (float): scikit-learn's C.
        """
        self._vectorizer = _make_vectorizer(min_df=1 + (len(items) > _MANY_TEXTS))
        # A constant feature keeps the vocabulary from being empty.
        self._vectorizer.fit([*items, TextInput("."), TextInput(".")])
        copies = 1 + bool(variants)
        model = LogisticRegression(
            C=inverse_penalty / copies, class_weight="balanced", max_iter=1000
        ).fit(self._vectorizer.transform([*items, *variants]), [*labels] * copies)
        self.labels = tuple(model.classes_.tolist())
        weights = np.column_stack([model.coef_, model.intercept_]).astype(np.float32)
        # For two labels, scikit-learn keeps only the second one's weights.
        self._weights = (
            np.vstack([0 * weights, weights]) if len(weights) == 1 else weights
        )
        return self

    def predict(self, items: Sequence[TextInput]) -> list[list[float]]:
        """Predict each item's probability of each label."""
        if not items:
            return []
        logits = self._vectorizer.transform(items) @ self._weights[:, :-1].T
        return list(softmax(logits + self._weights[:, -1], axis=1).tolist())

    def save(self, folder: Path) -> None:
        """Write the features as JSON, and the weights as safetensors."""
        folder.mkdir(parents=True, exist_ok=True)
        features = json.dumps(self._vectorizer.get_feature_names_out().tolist())
        (folder / "features.json.gz").write_bytes(
            gzip.compress(features.encode(), mtime=0)
        )
        arrays = {"idf": self._vectorizer.idf_, "weights": self._weights}
        contiguous = {name: np.ascontiguousarray(x) for name, x in arrays.items()}
        (folder / "model.safetensors").write_bytes(save(contiguous))

    def initialize(self, labels: Sequence[str], folder: Path | None = None) -> None:
        """Read what `save` wrote. This model cannot be trained step by step."""
        if folder is None:
            raise ValueError(
                "The linear classifier is fitted by `spacy-normnet train`, not by `spacy "
                "train` or nlp.initialize(). List it under frozen_components."
            )
        features = json.loads(
            gzip.decompress((folder / "features.json.gz").read_bytes())
        )
        arrays = load((folder / "model.safetensors").read_bytes())
        self._vectorizer = _make_vectorizer(vocabulary=features)
        self._vectorizer.idf_ = arrays["idf"]
        self._weights = arrays["weights"]
        self.labels = tuple(labels)


def _make_vectorizer(**options: object) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=extract_features, sublinear_tf=True, **options)


def _split(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("\u2019", "'"))


def _with_pairs(words: Sequence[str]) -> list[str]:
    return [*words, *map(" ".join, pairwise(words))]
