"""Fine-tune a sentence encoder toward a linear head that stays fixed.

Starting from a head that already fits the frozen vectors distorts the encoder least
(Kumar et al., 2022). Averaging the result with the pretrained weights then keeps more of
what it knew about other domains (Wortsman et al., 2022).
"""

import random
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import PreTrainedModel

from ..base.metrics import Array
from .backends import padded_states
from .devices import explaining_memory, has_bfloat16, resolve_device, upload
from .fine_tuning import fine_tune
from .passes import Pass, Passes
from .sentences import SentenceEncoder, pool
from .text_windows import Text

BATCH_ROWS = 16
# The peak learning rate at a width of 384. Wider encoders need smaller ones.
_RATE = 1.5e-4
# The weight of the loss that makes a row's raw and masked wordings agree.
_CONSISTENCY = 1.0
# The tuned weights' share in the average with the pretrained ones rises between these numbers
# of rows. Tuning on few rows leaves little but the label in a vector: a larger share would
# predict better there, but the model could no longer tell unfamiliar text from familiar.
_RISING_ROWS, _TUNED_SHARES = (200, 400), (0.3, 0.6)
_ADVICE = (
    "Free some, take a smaller --encoder, or hide the GPU by CUDA_VISIBLE_DEVICES=."
)


def tune_encoder(
    encoder: SentenceEncoder,
    wordings: Sequence[Sequence[Text]],
    head: tuple[Array, Array],
    gold: Array,
    weights: Array,
    *,
    multi_label: bool,
    steps: int,
    max_length: int,
    seed: int,
    fixed_fraction: float = 0.0,
) -> SentenceEncoder:
    """Return a fine-tuned copy of an encoder. Its embedding tables stay as they are.

    wordings (Sequence): Each row's text, and any second wording, such as its masked form.
    head (tuple[Array, Array]): The weights, [width, labels], and the bias.
    gold, weights (Array): [rows, labels] As for `Passes.learn`.
    max_length (int): The most pieces of a text that are learned from.
    fixed_fraction (float): The fraction of the layers, from the lowest, that stay as well.
    """
    device, original = resolve_device(encoder.device), encoder.checkpoint.model
    fixed = _find_fixed(original, fixed_fraction)
    # On the CPU the copy shares the fixed weights, which can be most of a model.
    model = deepcopy(original, dict(fixed) if device.type == "cpu" else {})
    pairs = zip(model.parameters(), original.parameters(), strict=True)
    tuned = [(new, old) for new, old in pairs if id(old) not in fixed]
    cut, copy = encoder.make_cutter(max_length).cut, encoder.with_model(model)

    def read(forward: Pass, indices: list[int]) -> Tensor:
        # Of an encoder-decoder, `SentenceEncoder` reads the decoder's states.
        states = (
            padded_states(model, copy.checkpoint.tokenizer.pad_token_id, forward.batch)
            if model.config.is_encoder_decoder
            else forward.states
        )
        pooled = pool(states, forward.batch.counts, encoder.settings.pooling)
        with torch.autocast(device.type, enabled=False):
            logits = normalize(pooled) @ matrix + bias
        # A row with one wording is its own second view.
        sizes = np.array([len(wordings[batch[i]]) for i in indices])
        ends = sizes.cumsum()
        return logits[upload(np.column_stack([ends - sizes, ends - 1]), device)]

    def backward(rows: list[int]) -> None:
        batch[:] = rows
        passes.learn(
            [[x[0] for x in cut(wordings[i], truncate=True)] for i in rows],
            read,
            gold[rows],
            weights[rows] / BATCH_ROWS,
            multi_label=multi_label,
            consistency=_CONSISTENCY / BATCH_ROWS,
        )

    with explaining_memory("fine-tune the encoder", _ADVICE):
        copy.checkpoint.move_to(encoder.device)
        matrix, bias = (upload(x.astype(np.float32), device) for x in head)
        passes, batch = Passes(copy.checkpoint, has_bfloat16(device)), list[int]()
        for new, _ in tuned:
            new.requires_grad_()
        rate = min(1e-3, _RATE * (384 / len(matrix)) ** 1.5)
        batches = _draw_batches([len("".join(x[0])) for x in wordings], seed)
        fine_tune(model, batches, backward, steps=steps, rate=rate, title="Fine-tuning")
    model.cpu()
    share = float(np.interp(len(wordings), _RISING_ROWS, _TUNED_SHARES))
    for new, old in tuned:
        new.lerp_(old, 1 - share)
    return copy


def _find_fixed(model: PreTrainedModel, fraction: float) -> dict[int, Tensor]:
    """Return the weights that are not tuned, by their ids.

    Most words are too rare in the data to learn their embeddings from. A weight's layer is
    the first number in its name, and one without a number counts as in the lowest.
    """
    weights = dict(model.named_parameters())
    layers = {x: int([*re.findall(r"\.(\d+)\.", x), 0][0]) for x in weights}
    lowest = int(fraction * (max(layers.values()) + 1))
    fixed = [
        x for key, x in weights.items() if "embeddings" in key or layers[key] < lowest
    ]
    return {id(x): x for x in (*fixed, *model.get_input_embeddings().parameters())}


def _draw_batches(lengths: Sequence[int], seed: int) -> Iterator[list[int]]:
    """Yield batches of rows of similar length, using each row once in every epoch."""
    chooser, pool_rows = random.Random(seed), 16 * BATCH_ROWS
    while True:
        order = chooser.sample(range(len(lengths)), len(lengths))
        batches = []
        for start in range(0, len(order), pool_rows):
            some = sorted(order[start : start + pool_rows], key=lengths.__getitem__)
            batches += [
                some[i : i + BATCH_ROWS] for i in range(0, len(some), BATCH_ROWS)
            ]
        yield from chooser.sample(batches, len(batches))
