"""A classifier on the vectors of a sentence encoder or cross-encoder, beside word features.

Saved models depend on `features`. They share the format version of their word features,
so a change here needs a new one there.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from safetensors.numpy import load, save

from ..base.inputs import TextInput
from ..base.metrics import Array
from ..models.exported import ExportedEncoder
from ..models.text_windows import Text
from .linear import LinearClassifier, LinearHead, Reading

Embed = Callable[[Sequence[Text]], Array]

# The words on each side of an aspect that are embedded with it.
_ASPECT_WINDOW = 5
# The characters on each side of an aspect that a joint encoder reads.
_JOINT_WINDOW = 400
# A model of entailment reads an aspect as this hypothesis. "Entailed" is then positive.
_HYPOTHESIS = "The {} is good."


class Encoder(Protocol):
    """A `SentenceEncoder`, or an `ExportedEncoder`."""

    def embed(self, texts: Sequence[Text]) -> Array: ...

    def to_disk(self, folder: Path) -> None: ...


class EmbeddingClassifier(LinearClassifier):
    """Adds a linear head on sentence vectors to the word classifier.

    logits = tfidf(x) W + b + features(x) V + c

    joint (bool): Whether the encoder reads a text together with its pair or aspect.
    """

    kind = "EmbeddingClassifier"
    encoder: Encoder
    vector_head: LinearHead
    joint = False

    def __init__(
        self,
        task: str = "text",
        device: str = "auto",
        precision: str = "auto",
        joint: bool = False,
    ) -> None:
        super().__init__(task)
        self._device, self._precision, self.joint = device, precision, joint

    def add_heads(self, words: LinearHead, vectors: LinearHead) -> None:
        super().add_heads(words, vectors)
        self.vector_head = self.vector_head.add(vectors)

    def read(self, items: Sequence[TextInput], embed: Embed | None = None) -> Reading:
        """Compute the features and the logits. `embed` replaces the encoder, as a cache may."""
        vectors = np.hstack(self.features(items, embed or self.encoder.embed))
        logits, words, _ = super().read(items)
        return Reading(logits + self.vector_head(vectors), words, vectors)

    def features(self, items: Sequence[TextInput], embed: Embed) -> list[Array]:
        """Return the features of inputs of one kind, as blocks of shape [items, width].

        With u the vector of the text, the blocks are:

        - for a text: u;
        - for an aspect: u, and the vector of the aspect with the words around it;
        - for a pair whose second text has the vector v: u, v, |u - v| and the cosine u . v,
          which has the width 1.

        A joint encoder gives one block: the mean vector of an input's `readings`.
        """
        views = list(map(self.readings, items))
        texts = list(dict.fromkeys(text for some in views for text in some))
        vectors, rows = embed(texts), {text: i for i, text in enumerate(texts)}
        blocks = [vectors[[rows[x] for x in some]] for some in zip(*views, strict=True)]
        if self.joint:
            return [np.mean(blocks, 0)]
        if items[0].pair is not None:
            first, second = blocks
            blocks += [abs(first - second), (first * second).sum(1, keepdims=True)]
        return blocks

    def readings(self, item: TextInput) -> Sequence[Text]:
        """List what the encoder reads of an input. A paraphrase is read in both orders."""
        texts = [item.text] if item.pair is None else [item.text, item.pair]
        if item.aspect is not None:
            start, end = item.aspect
            before, aspect, after = (
                item.text[:start],
                item.text[start:end],
                item.text[end:],
            )
            if self.joint:
                # The text is cut at other mentions, which the hypothesis would mean too.
                mention = re.compile(rf"\b{re.escape(aspect)}\b", re.IGNORECASE)
                around = mention.split(before[-_JOINT_WINDOW:])[-1] + aspect
                around += mention.split(after[:_JOINT_WINDOW])[0]
                texts = [around, _HYPOTHESIS.format(aspect)]
            else:
                left, right = before.split(), after.split()
                words = [*left[-_ASPECT_WINDOW:], aspect, *right[:_ASPECT_WINDOW]]
                texts.append(" ".join(words))
        texts = [unicodedata.normalize("NFKC", x) for x in texts]
        if not self.joint:
            return texts
        first, second = texts
        return [(first, second), (second, first)][: 1 + self.task.is_symmetric]

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.encoder.to_disk(folder / "encoder")
        arrays = {"weights": self.vector_head.to_matrix()}
        (folder / "vector_head.safetensors").write_bytes(save(arrays))

    def initialize(self, labels: Sequence[str], folder: Path | None = None) -> None:
        super().initialize(labels, folder)
        assert folder is not None
        self.encoder = self._load_encoder(folder / "encoder")
        arrays = load((folder / "vector_head.safetensors").read_bytes())
        self.vector_head = LinearHead.from_matrix(arrays["weights"])

    def _load_encoder(self, folder: Path) -> Encoder:
        from ..models.sentences import SentenceEncoder  # It imports torch.

        return SentenceEncoder.from_disk(folder, self._device, self._precision)


class ExportedClassifier(EmbeddingClassifier):
    """An `EmbeddingClassifier` whose encoder is an ONNX graph, and so needs no torch.

    threads (int): The most threads for one batch. 0 is one for each core.
    """

    kind = "ExportedClassifier"

    def __init__(
        self, task: str = "text", joint: bool = False, threads: int = 0
    ) -> None:
        if threads < 0:
            raise ValueError(f"threads must be 0 or more, but it is {threads}.")
        super().__init__(task, joint=joint)
        self._threads = threads

    def _load_encoder(self, folder: Path) -> Encoder:
        return ExportedEncoder.from_disk(folder, self._threads)
