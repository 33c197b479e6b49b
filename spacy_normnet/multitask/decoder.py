"""A small transformer decoder that predicts a translation from an encoder's output."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

# The decoder's own pieces. The first also starts each text.
END, UNKNOWN, RESERVED = 0, 1, 2
MAX_PIECES = 128
HEAD_WIDTH = 32


class Decoder(nn.Module):
    """Predicts each piece of a text from those before it, and from the source's vectors."""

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
        """Compute the logits for all targets' pieces, end to end: [pieces, vocabulary].

        sources (Sequence[Tensor]): For each text, [tokens, source width].
        targets (Sequence[Tensor]): For each text, [pieces].
        """
        memory = self.bridge(pad_sequence(list(sources), batch_first=True))
        before = nn.functional.pad(
            pad_sequence(list(targets), True), (1, -1), value=END
        )
        length = before.shape[1]
        states = self.pieces(before) + self.positions.weight[:length]
        is_later = before.new_ones(length, length, dtype=torch.bool).triu(1)
        for layer in self.layers:
            states = layer(
                states, memory, is_later, memory_key_padding_mask=_padding(sources)
            )
        logits: Tensor = self.output(self.norm(states[~_padding(targets)]))
        return logits


def _padding(rows: Sequence[Tensor]) -> Tensor:
    return pad_sequence([x.new_zeros(len(x), dtype=torch.bool) for x in rows], True, 1)
