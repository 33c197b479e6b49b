"""Translation as an auxiliary task: a small decoder over the shared encoder's vectors."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from spacy.training import Example
from spacy.util import minibatch
from thinc.api import (
    Model,
    Optimizer,
    PyTorchShim,
    get_torch_default_device,
    torch2xp,
    xp2torch,
)
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ..base.pipe import read_cfg, write_cfg
from ..models.devices import upload
from .corpus import translation_of

# The decoder's own pieces. The first also starts each text.
END, UNKNOWN, RESERVED = 0, 1, 2
MAX_PIECES = 128
HEAD_WIDTH = 32

FORMAT_VERSION = 1
SETTINGS = {"width": 128, "depth": 1, "vocab_size": 8000}

_FILE = "decoder.safetensors"


class TranslationHead:
    """An auxiliary translation head, which trains the encoder and annotates nothing.

    It is trained by cross-entropy with teacher forcing. Its vocabulary is the encoder's
    word pieces that are commonest in the training targets. With a whole multilingual
    vocabulary, its last layer would cost more than the encoder.
    """

    labels = ()

    def __init__(
        self, model: Model, name: str, width: int, depth: int, vocab_size: int
    ) -> None:
        sizes = (width, depth, vocab_size)
        if not all(isinstance(x, int) and x > 0 for x in sizes) or width % HEAD_WIDTH:
            raise ValueError(
                "A translation head's width, depth and vocab_size must be whole numbers "
                f"above 0, and its width a multiple of {HEAD_WIDTH}, but they are {sizes}."
            )
        self.model, self.name = model, name
        self.encoder: Any = None
        self._sizes = {"width": width, "depth": depth}
        self._vocab_size = vocab_size
        self._decoder: Decoder | None = None

    @property
    def decoder(self) -> "Decoder":
        if self._decoder is None:
            raise ValueError(f"The head '{self.name}' is not initialized.")
        return self._decoder.to(self._device)

    def __getstate__(self) -> dict[str, Any]:
        if self._decoder is not None:
            self._decoder.cpu()
        return vars(self)

    def initialize(
        self, get_examples: Callable[[], list[Example]], nlp: object
    ) -> None:
        examples = get_examples()
        self.model.initialize(X=[example.predicted for example in examples[:10]])
        counts = Counter(x for example in examples for x in self._tokenize(example))
        pieces = [piece for piece, _ in counts.most_common(self._vocab_size)]
        self._build(pieces, {**self._sizes, "source_width": self.model.get_dim("nO")})

    def update(
        self, examples: Sequence[Example], *, drop: float, losses: dict[str, float]
    ) -> None:
        vectors, backprop = self.model.begin_update([eg.predicted for eg in examples])
        sources: list[Any] = [xp2torch(x, requires_grad=True) for x in vectors]
        targets = self._targets(examples)
        logits = self.decoder.train()(sources, targets)
        loss = nn.functional.cross_entropy(logits, torch.cat(targets), reduction="sum")
        loss.backward()
        backprop([torch2xp(x.grad) for x in sources])
        losses[self.name] += loss.item()

    def finish_update(self, sgd: Optimizer) -> None:
        self._shim.finish_update(sgd)

    def score(self, examples: Sequence[Example]) -> dict[str, Any]:
        """Compute the accuracy of each target piece, given the true pieces before it."""
        hits = []
        for batch in minibatch(examples, 32):
            docs = list(self.encoder.pipe(example.predicted for example in batch))
            targets = self._targets(batch)
            with torch.no_grad():
                sources = list(map(xp2torch, self.model.predict(docs)))
                found = self.decoder.eval()(sources, targets).argmax(-1)
            hits += ((found == torch.cat(targets)) & (found != UNKNOWN)).tolist()
        return {"accuracy": sum(hits) / len(hits)}

    def to_disk(self, path: Path, exclude: object) -> None:
        weights = {key: x.cpu() for key, x in self.decoder.state_dict().items()}
        path.mkdir()
        write_cfg(path, FORMAT_VERSION, sizes=self._sizes, pieces=list(self._ids))
        (path / _FILE).write_bytes(save(weights))

    def from_disk(self, path: Path, exclude: object) -> None:
        state = read_cfg(path, FORMAT_VERSION, "translation head")
        self._build(state["pieces"], state["sizes"])
        self.decoder.load_state_dict(load((path / _FILE).read_bytes()))

    def _build(self, pieces: Sequence[str], sizes: dict[str, int]) -> None:
        self._ids = {piece: i for i, piece in enumerate(pieces, RESERVED)}
        self._sizes, self._device = sizes, get_torch_default_device()
        self._decoder = Decoder(RESERVED + len(pieces), **sizes).to(self._device)
        self._shim = PyTorchShim(self._decoder, device=self._device)

    def _tokenize(self, example: Example) -> list[str]:
        text = translation_of(example.reference)
        return list(self.encoder.model.tokenizer.tokenize(text, verbose=False))

    def _targets(self, examples: Sequence[Example]) -> list[Tensor]:
        """Return the ids of each example's translation, followed by `END`."""
        rows = (
            [self._ids.get(x, UNKNOWN) for x in self._tokenize(eg)] for eg in examples
        )
        return [upload(np.array([*x, END][:MAX_PIECES]), self._device) for x in rows]


class Decoder(nn.Module):
    """A transformer decoder, which attends to the source's token vectors."""

    def __init__(self, pieces: int, source_width: int, width: int, depth: int) -> None:
        super().__init__()
        self.bridge = nn.Linear(source_width, width)
        self.pieces = nn.Embedding(pieces, width)
        self.positions = nn.Embedding(MAX_PIECES, width)
        self.layers = nn.ModuleList(
            nn.TransformerDecoderLayer(
                width, width // HEAD_WIDTH, 2 * width, batch_first=True, norm_first=True
            )
            for _ in range(depth)
        )
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, pieces)

    def forward(self, sources: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
        """Compute the logits of all targets' pieces, concatenated: [pieces, vocabulary].

        sources (Sequence[Tensor]): For each text, [tokens, source width].
        targets (Sequence[Tensor]): For each text, [pieces].
        """
        memory = self.bridge(pad_sequence(list(sources), batch_first=True))
        padded = pad_sequence(list(targets), batch_first=True)
        before = nn.functional.pad(padded, (1, -1), value=END)
        length = before.shape[1]
        states = self.pieces(before) + self.positions.weight[:length]
        is_later = before.new_ones(length, length, dtype=torch.bool).triu(1)
        is_padding = _padding(sources)
        for layer in self.layers:
            states = layer(states, memory, is_later, memory_key_padding_mask=is_padding)
        return self.output(self.norm(states[~_padding(targets)]))


def _padding(rows: Sequence[Tensor]) -> Tensor:
    """Return the mask that is true where rows are padded to the longest."""
    return pad_sequence([x.new_zeros(len(x), dtype=torch.bool) for x in rows], True, 1)
