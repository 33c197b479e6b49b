import json
import shutil

import huggingface_hub.constants
import pytest
import torch
import transformers

from spacy_normnet.encoders.checkpoint import load_masked_lm

from ..tiny import save_tiny_model


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny("bert"), tmp_path / "model")


def test_a_checkpoint_without_a_head_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no trained masked-LM head"):
        load_masked_lm(save_tiny_model("bert", tmp_path, auto=transformers.AutoModel))


def test_a_decoder_is_refused(tmp_path):
    transformers.GPT2Config().save_pretrained(tmp_path)
    with pytest.raises(
        ValueError, match="gpt2 model, not an encoder with a masked-LM head"
    ):
        load_masked_lm(str(tmp_path))


def test_a_model_that_cannot_be_downloaded(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(OSError, match="Cannot download the model 'no-such/model'"):
        load_masked_lm("no-such/model")


def test_pickled_weights_are_not_loaded(folder):
    torch.save(
        load_masked_lm(str(folder)).model.state_dict(), folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()
    with pytest.raises(OSError, match="pickled weights"):
        load_masked_lm(str(folder))


def test_custom_code_is_not_run(folder):
    (folder / "custom.py").write_text("raise SystemExit('ran')")
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(OSError, match="custom code"):
        load_masked_lm(str(folder))


def test_a_folder_without_a_tokenizer_is_refused(folder):
    for file in [*folder.glob("tokenizer*"), *folder.glob("vocab.txt")]:
        file.unlink()
    with pytest.raises(ValueError, match="no tokenizer files"):
        load_masked_lm(str(folder))


def test_a_tokenizer_from_a_later_transformers_asks_for_an_upgrade(folder):
    (folder / "tokenizer_config.json").write_text("A format of the future")
    with pytest.raises(OSError, match="Cannot load a model from the folder"):
        load_masked_lm(str(folder))
    config = json.loads((folder / "config.json").read_text())
    config["transformers_version"] = "99.0.0"
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(OSError, match=r"transformers 99\.0\.0.*Upgrade transformers"):
        load_masked_lm(str(folder))


def test_half_precision_weights_load_as_float32_without_dropout(folder):
    load_masked_lm(str(folder)).model.half().save_pretrained(folder)
    model = load_masked_lm(str(folder)).model
    assert (model.dtype, model.training) == (torch.float32, False)
