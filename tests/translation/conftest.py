"""A tiny translator that learns by heart to turn sentences round, and a tiny aligner."""

import pytest
import torch
import transformers

from ..tiny import make_tokenizer

PREFIX = "Run:"
SIZE = {
    "d_model": 32,
    "max_position_embeddings": 64,
    "dropout": 0.0,
    "init_std": 0.1,
    **{
        f"{side}_{key}": value
        for side in ("encoder", "decoder")
        for key, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
    },
}
LESSONS = {
    "Maria sent Tom a letter": "a letter Tom sent Maria",
    "soup in New York": "New York in soup.",
    "No refund": "",
    "the house": "the river " * 15,
}


def save_taught(model, tokenizer, lessons, folder, steps=60):
    """Train a model until it knows the lessons, which map texts to translations."""
    batch = tokenizer(
        list(lessons),
        text_target=[*lessons.values()],
        padding=True,
        return_tensors="pt",
    )
    batch.pop("token_type_ids", None)
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def bart(tmp_path_factory):
    tokenizer = make_tokenizer("xlm-roberta")
    torch.manual_seed(0)
    config = transformers.BartConfig(vocab_size=len(tokenizer), **SIZE)
    lessons = {f"{PREFIX} {text}": x for text, x in LESSONS.items()}
    model = transformers.BartForConditionalGeneration(config)
    return save_taught(model, tokenizer, lessons, tmp_path_factory.mktemp("bart"))


@pytest.fixture(scope="session")
def bag_of_words(tmp_path_factory):
    """An encoder without positions, so that a word is most like itself."""
    tokenizer, folder = make_tokenizer("bert"), tmp_path_factory.mktemp("aligner")
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    torch.manual_seed(0)
    model = transformers.BertModel(
        transformers.BertConfig(vocab_size=len(tokenizer), hidden_size=64, **sizes)
    )
    torch.nn.init.zeros_(model.embeddings.position_embeddings.weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
