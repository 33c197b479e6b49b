import json
import shutil

import numpy as np
import pytest
import torch

from spacy_normnet.encoders import sentences
from spacy_normnet.encoders.sentence_settings import read_sentence_settings
from spacy_normnet.encoders.sentences import SentenceEncoder

TEXTS = ["The soup was cold.", "", "We flew to Paris for the food, and it was great."]
POOL = {
    "mean": lambda x: x.mean(0),
    "cls": lambda x: x[0],
    "max": lambda x: x.amax(0),
    "lasttoken": lambda x: x[-1],
}


def describe(tiny, folder, pooling, length=64):
    """Copy a tiny model, and add sentence-transformers' files."""
    shutil.copytree(tiny("bert"), folder)
    (folder / "1_Pooling").mkdir()
    files = {
        "modules.json": [{"path": "1_Pooling", "type": "models.Pooling"}],
        "1_Pooling/config.json": pooling,
        "sentence_bert_config.json": {"max_seq_length": length},
        "config_sentence_transformers.json": {
            "prompts": {"Classification": "the food "}
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return str(folder)


@pytest.mark.parametrize("is_packed", [True, False])
@pytest.mark.parametrize("pooling", POOL)
def test_vectors_are_transformers_own(tiny, tmp_path, monkeypatch, pooling, is_packed):
    monkeypatch.setattr(sentences, "has_fast_path", lambda model: is_packed)
    name = describe(tiny, tmp_path / "model", {"pooling_mode": pooling})
    encoder = SentenceEncoder.from_pretrained(name, "cpu")
    model, tokenizer = encoder.checkpoint.model, encoder.checkpoint.tokenizer
    for text, vector in zip(TEXTS, encoder.embed(TEXTS), strict=True):
        inputs = tokenizer(f"the food {text}", return_tensors="pt")
        expected = POOL[pooling](model(**inputs).last_hidden_state[0])
        assert vector == pytest.approx(expected / torch.norm(expected), abs=1e-5)


def test_the_older_way_of_stating_the_pooling(tiny, tmp_path):
    flags = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    assert (
        read_sentence_settings(describe(tiny, tmp_path / "a", flags)).pooling == "cls"
    )
    flags["pooling_mode_mean_tokens"] = True
    with pytest.raises(ValueError, match="pools by cls and mean"):
        read_sentence_settings(describe(tiny, tmp_path / "b", flags))


def test_a_long_text_is_read_whole(tiny, tmp_path):
    name = describe(tiny, tmp_path / "model", {}, length=12)
    start = "the soup was cold " * 20
    first, second = SentenceEncoder.from_pretrained(name, "cpu").embed(
        [start + "we like it", start + "no refund arrived"]
    )
    assert np.linalg.norm(first) == pytest.approx(1)
    assert not np.allclose(first, second, atol=1e-4)
