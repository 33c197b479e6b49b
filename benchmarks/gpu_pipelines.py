"""Time whole pipelines on a GPU, from texts to results, for `benchmarks.gpu --pipelines`."""

import os
import random
import re
import string
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import BertTokenizerFast

from spacy_normnet.models.checkpoint import Checkpoint
from spacy_normnet.models.devices import without_cudnn_attention
from spacy_normnet.models.int8 import read_sample
from spacy_normnet.models.scoring.runner import mean_losses
from spacy_normnet.models.scoring.windows import PassageTokenizer
from spacy_normnet.models.sentences import SentenceEncoder
from spacy_normnet.models.text_windows import SentenceSettings

from .baseline import BATCH_SIZES, SortedBatches, embed_sorted
from .measuring import Targets, time_fresh

TARGET_RATIO = 2
_SPECIAL = ["[PAD]", "[UNK]", "[MASK]", "[CLS]", "[SEP]"]
_LONG_WORD = re.compile("[a-z]{5,}")

Jobs = Mapping[str, Callable[[list[str]], Any]]


def make_texts(count: int, seed: int) -> list[str]:
    """Draw sample sentences, and replace their long words so that few are alike."""
    chooser, lines = random.Random(seed), [x for x in read_sample() if len(x) < 200]
    words = _LONG_WORD.findall(" ".join(lines))
    chosen = chooser.choices(lines, k=count)
    return [_LONG_WORD.sub(lambda _: chooser.choice(words), x) for x in chosen]


def make_tokenizer() -> Any:
    """Build a WordPiece tokenizer that knows the sample's words."""
    words = re.findall(r"\w+|\S", " ".join(read_sample()).lower())
    rest = (f"##{x}" for x in string.ascii_lowercase + string.digits)
    pieces = dict.fromkeys([*_SPECIAL, *words, *string.ascii_lowercase, *rest])
    return BertTokenizerFast(vocab={x: i for i, x in enumerate(pieces)})


@without_cudnn_attention()  # For the baselines too, which would pay for each new shape.
def time_pipelines(
    checkpoint: Checkpoint, device: torch.device, precision: str, sentences: int
) -> Targets:
    """Time each pipeline beside its baselines, and check that their results are alike."""
    checkpoint, targets = Checkpoint(checkpoint.model, make_tokenizer()), Targets()
    pipelines = {"Sentence encoder": _encoder_jobs}
    if find_spec("spacy") and find_spec("en_core_web_sm"):
        pipelines["normnet"] = _normnet_jobs
    for title, make_jobs in pipelines.items():
        ours, theirs = make_jobs(checkpoint, device, precision)
        seconds, results = time_fresh(ours | theirs, partial(make_texts, sentences))
        for name, taken in seconds.items():
            print(f"{title}, {name}: {sentences / taken:,.0f} sentences/s")
        expected = np.ravel(results[next(iter(theirs))])
        least = min(np.corrcoef(np.ravel(results[x]), expected)[0, 1] for x in ours)
        targets.at_least(f"{title}, correlation with the baseline", least, 0.99)
        best, other = (min(seconds[x] for x in jobs) for jobs in (ours, theirs))
        targets.at_least(f"{title}, speed ratio", other / best, TARGET_RATIO)
    return targets


def _encoder_jobs(
    checkpoint: Checkpoint, device: torch.device, precision: str
) -> tuple[Jobs, Jobs]:
    """Return our jobs and the baselines for embedding, which is nearly all of classifying."""
    base, tokenizer = checkpoint.model.base_model, checkpoint.tokenizer
    settings = SentenceSettings(), str(device), precision
    encoder = SentenceEncoder(Checkpoint(base, tokenizer), *settings)
    model = deepcopy(base).to(device, getattr(torch, precision))
    return {"packed": encoder.embed}, {
        f"batches of {x}": partial(embed_sorted, model, tokenizer, x)
        for x in BATCH_SIZES
    }


def _normnet_jobs(
    checkpoint: Checkpoint, device: torch.device, precision: str
) -> tuple[Jobs, Jobs]:
    """Return our jobs and the baselines for parsing and scoring. Each gives all scores."""
    import spacy

    from spacy_normnet.component.architectures import get_scorer
    from spacy_normnet.component.finder import make_passage, spread_scores

    nlp = spacy.load("en_core_web_sm", exclude=["lemmatizer"])
    model = {"device": str(device), "precision": precision}
    config = {"threshold": 0.0, "speed": "exact", "truecase": False, "model": model}
    normnet = nlp.add_pipe("normnet", config=config)
    get_scorer(normnet.model).adopt(checkpoint)
    parse = partial(nlp.pipe, disable=["normnet"])
    pieces = PassageTokenizer(checkpoint.tokenizer, 512)

    def annotate(processes: int, texts: list[str]) -> list[float]:
        docs = normnet.pipe(parse(texts, n_process=processes), batch_size=256)
        return [x._.variability for doc in docs for x in doc.noun_chunks]

    def score(run: SortedBatches, texts: list[str]) -> list[float]:
        docs = list(parse(texts))
        spans = [list(doc.noun_chunks) for doc in docs]
        scores = mean_losses(pieces.phrases(list(map(make_passage, docs, spans))), run)
        return list(chain(*map(spread_scores, spans, scores)))

    half = checkpoint, device, getattr(torch, precision)
    counts = sorted({1, max(1, (os.cpu_count() or 1) - 1)})
    return {f"{x} parser(s)": partial(annotate, x) for x in counts}, {
        f"batches of {x}": partial(score, SortedBatches(*half, x)) for x in BATCH_SIZES
    }
