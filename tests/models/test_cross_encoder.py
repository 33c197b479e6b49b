"""Pairs that an encoder reads together, and DeBERTa's attention."""

from itertools import pairwise

import numpy as np
import pytest
import torch

from spacy_normnet.models.batches import pack
from spacy_normnet.models.bert import has_fast_path
from spacy_normnet.models.checkpoint import load_encoder
from spacy_normnet.models.passes import PaddedPass, UnpaddedPass
from spacy_normnet.models.sentence_settings import SentenceSettings
from spacy_normnet.models.sentences import SentenceEncoder

from ..tiny import TEXTS

PAIRS = [*pairwise(TEXTS), ("a", "b"), ("b", "a")]


def load(name, pooling="cls", precision="auto"):
    settings = SentenceSettings(pooling)
    return SentenceEncoder(load_encoder(name), settings, "cpu", precision)


@pytest.mark.parametrize("kind", ["cross-encoder", "bert", "roberta", "deberta-v2"])
@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_a_pair_gets_the_vector_that_transformers_gives(tiny, kind, pooling):
    encoder = load(tiny(kind), pooling)
    model, tokenizer = encoder.checkpoint.model, encoder.checkpoint.tokenizer
    assert has_fast_path(model) == (kind != "deberta-v2")
    for pair, vector in zip(PAIRS, encoder.embed(PAIRS), strict=True):
        states = model(**tokenizer(*pair, return_tensors="pt")).last_hidden_state[0]
        expected = states[0] if pooling == "cls" else states.mean(0)
        np.testing.assert_allclose(vector, expected / expected.norm(), atol=1e-5)


def test_deberta_has_the_gradients_of_transformers(tiny):
    encoder = load(tiny("cross-encoder"))
    model, cut = encoder.checkpoint.model.requires_grad_(), encoder.make_cutter().cut
    batch, gradients = pack(cut(PAIRS), None), []
    for forward in (UnpaddedPass(model, batch, 0.0), PaddedPass(model, batch, 0)):
        found = torch.autograd.grad(
            forward.states[:, 0].sum(), list(model.parameters())
        )
        gradients.append(torch.cat([x.flatten() for x in found]))
    assert gradients[1].abs().max() > 0.01
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_deberta_in_int8_is_near_float32(tiny):
    pytest.importorskip("onnxruntime")
    exact, rough = (
        load(tiny("cross-encoder"), precision=x).embed(PAIRS) for x in ("auto", "int8")
    )
    spread = np.linalg.norm(exact - exact.mean(0))
    assert 0 < np.linalg.norm(rough - exact) < 0.15 * spread


def test_a_long_text_is_cut_into_windows_that_all_hold_its_pair(tiny):
    encoder = load(tiny("bert"))
    cut, tokenizer = encoder.make_cutter(11).cut, encoder.checkpoint.tokenizer

    def windows(*pair, **options):
        return [
            " ".join(tokenizer.convert_ids_to_tokens(x.ids))
            for x in cut([pair], **options)[0]
        ]

    assert windows("a b c d e f g h", "x y") == [
        "[CLS] a b c d [SEP] x y [SEP]",
        "[CLS] e f g h [SEP] x y [SEP]",
    ]
    assert windows("a", "q r s t u v w x y") == [
        "[CLS] a [SEP] q r s t u [SEP]",
        "[CLS] a [SEP] v w x y [SEP]",
    ]
    assert windows("a b c d e f", "s t u v w x", truncate=True) == [
        "[CLS] a b c d [SEP] s t u v [SEP]"
    ]
