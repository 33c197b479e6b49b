"""The fine-tuned head: its pooling, its training, and what transformers makes of it."""

import json
import pickle
import shutil

import numpy as np
import pytest
import spacy
import torch
import transformers

from spacy_normnet.base.inputs import TextInput
from spacy_normnet.models.checkpoint import load_encoder
from spacy_normnet.models.fine_tuning import Step
from spacy_normnet.textcat.plm_tuning import HeadClassifier

from ..conftest import ROOT
from ..tiny import TEXTS, make_tokenizer
from .test_models import head, prompt, tokens

ITEMS = list(map(TextInput, TEXTS))
SAME_WORDS = ["ok soup é", "ｏｋ soup e\u0301", "𝐨𝐤 soup é"]  # noqa: RUF001


def as_sentence_encoder(source, folder, **pooling):
    shutil.copytree(source, folder)
    (folder / "pool").mkdir()
    for file, content in {
        "modules.json": [{"path": "pool", "type": "models.Pooling"}],
        "pool/config.json": pooling,
        "sentence_bert_config.json": {"max_seq_length": 12},
        "config_sentence_transformers.json": {"prompts": {"classification": "old: "}},
    }.items():
        (folder / file).write_text(json.dumps(content))
    return str(folder)


def reopen(classifier, folder):
    classifier.save(folder)
    other = HeadClassifier("gone", device="cpu", task=classifier.task.name)
    other.initialize(classifier.labels, folder)
    return other


@pytest.mark.parametrize("kind", ["bert", "modernbert"])
@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True}, lambda x: x[0]),
        ({"pooling_mode_max_tokens": True}, lambda x: x.amax(0)),
        ({"include_prompt": False}, lambda x: x[3:].mean(0)),
    ],
)
def test_a_sentence_encoders_settings_are_followed(tiny, tmp_path, kind, pooling, pool):
    classifier = head(as_sentence_encoder(tiny(kind), tmp_path / "in", **pooling))
    model, tokenizer = classifier.checkpoint.model, classifier.checkpoint.tokenizer
    found = reopen(classifier, tmp_path / "out").predict(ITEMS)
    for text, row in zip(TEXTS, found, strict=True):
        ids = tokenizer.encode(f"old: {text}", truncation=True, max_length=12)
        states = model.base_model(torch.tensor([ids])).last_hidden_state[0]
        expected = model.classifier(pool(states)).softmax(0)
        assert row == pytest.approx(expected.tolist(), abs=1e-5)
    aspect = TextInput("the soup is ok", aspect=(4, 8))
    assert tokens(classifier, aspect) == [
        "[CLS] old : the [MASK] soup [MASK] is ok [SEP]"
    ]


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("make", [head, prompt])
def test_equivalent_letters_are_read_alike(tiny, tmp_path, kind, make):
    classifier = make(tiny(kind), task="aspect")
    classifier.save(tmp_path)
    classifier.initialize(classifier.labels, tmp_path)
    shown = {tokens(classifier, TextInput(x, aspect=(3, 7)))[0] for x in SAME_WORDS}
    assert len(shown) == 1


def test_a_t5_without_its_decoder(tmp_path):
    tokenizer = make_tokenizer("xlm-roberta")
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=len(tokenizer), **sizes)
    encoder = transformers.T5EncoderModel(config).eval()
    for part in (encoder, tokenizer):
        part.save_pretrained(tmp_path / "in")
    name = str(tmp_path / "in")
    ids = torch.tensor([tokenizer.encode(TEXTS[1])])
    states = encoder(ids).last_hidden_state
    torch.testing.assert_close(load_encoder(name).model(ids).last_hidden_state, states)
    classifier = reopen(head(name), tmp_path / "out")
    expected = classifier.checkpoint.model.classifier(states[0].mean(0)).softmax(0)
    assert classifier.predict(ITEMS)[1] == pytest.approx(expected.tolist(), abs=1e-5)


@pytest.mark.parametrize("multi_label", [False, True])
def test_transformers_gives_the_same_predictions(tiny, tmp_path, multi_label):
    classifier = head(tiny("bert"), mean_pooling=False, multi_label=multi_label)
    classifier.save(tmp_path)
    theirs = transformers.pipeline("text-classification", str(tmp_path), top_k=None)
    texts = [*TEXTS, *SAME_WORDS]
    ours = classifier.predict(list(map(TextInput, texts)))
    for answer, row in zip(theirs(texts), ours, strict=True):
        expected = pytest.approx(dict(zip("ab", row, strict=True)), abs=1e-5)
        assert {x["label"]: x["score"] for x in answer} == expected


@pytest.mark.parametrize("options", [{}, {"task": "aspect", "mean_pooling": False}])
def test_transformers_does_not_load_what_it_would_misread(tiny, tmp_path, options):
    head(tiny("bert"), **options).save(tmp_path)
    with pytest.raises((OSError, ValueError), match=r"no file named .*safetensors"):
        transformers.pipeline("text-classification", str(tmp_path))


def test_it_learns_several_labels_from_items_and_variants(tiny, tmp_path):
    gold = np.array([[1, 1], [0, 0], [1, 0]])
    items, variants = ITEMS[4:], ITEMS[1:4]
    classifier = head(tiny("bert"), multi_label=True)
    for _ in range(60):
        classifier.learn(items, gold, 0.0, variants, consistency=1.0)
        classifier.step(Step(0.002))
    found = np.array(reopen(classifier, tmp_path).predict([*items, *variants]))
    assert (found >= 0.5).tolist() == [*gold.tolist()] * 2


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_consistency_loss_is_the_symmetric_divergence(tiny, multi_label):
    classifier = head(tiny("bert"), multi_label=multi_label)
    classifier.checkpoint.model.classifier.weight *= 30  # Else all texts score alike.
    p, q = np.array(classifier.predict(ITEMS[:2]))
    if multi_label:
        p, q = np.r_[p, 1 - p], np.r_[q, 1 - q]
    plain, both = (
        classifier.learn(ITEMS[:1], [[1, 0]], 0.0, ITEMS[1:2], x) for x in (0.0, 3.0)
    )
    expected = (p * np.log(p / q) + q * np.log(q / p)).sum() / 2
    assert expected > 1e-4
    assert both - plain == pytest.approx(3 * expected, rel=0.01)


@pytest.mark.skipif(transformers.__version__ < "5", reason="Version 5 saved it.")
def test_the_first_format_opens_and_a_later_one_is_refused(tmp_path):
    """Never write this sample anew. It has a prompt, max pooling and several labels."""
    folder = shutil.copytree(ROOT / "tests/data/head-v1", tmp_path / "head")
    nlp = spacy.blank("xx")
    component = nlp.add_pipe("plm_tuning").from_disk(folder)
    for text, cats in json.loads((folder / "expected.json").read_bytes()).items():
        assert nlp(text).cats == pytest.approx(cats, abs=1e-4)
    (folder / "model/head.json").write_text('{"version": 2}')
    with pytest.raises(ValueError, match="head has format version 2"):
        component.from_disk(folder)


class OnAppleGpu(torch.nn.Parameter):
    def __reduce_ex__(self, protocol):
        raise RuntimeError("_share_filename_: only available on CPU")


def test_a_pickle_is_a_cpu_copy_without_the_optimizer(tiny):
    classifier = head(tiny("bert"))
    size = len(pickle.dumps(classifier))
    classifier.learn(ITEMS[:1], [[1, 0]], 0.0)
    classifier.step(Step(1e-3))
    layer = classifier.checkpoint.model.classifier
    layer.bias = bias = OnAppleGpu(layer.bias.data)
    pickled = pickle.dumps(classifier)
    assert len(pickled) < 1.1 * size
    assert layer.bias is bias
    assert pickle.loads(pickled).predict(ITEMS) == classifier.predict(ITEMS)
