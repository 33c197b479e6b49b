"""Tiny masked LMs with random weights, built on the spot."""

import string

import torch
import transformers
from tokenizers import (
    BertWordPieceTokenizer,
    ByteLevelBPETokenizer,
    Tokenizer,
    decoders,
)
from tokenizers.models import Unigram
from tokenizers.pre_tokenizers import Metaspace, Sequence, WhitespaceSplit
from tokenizers.processors import RobertaProcessing, TemplateProcessing

TEXTS = [
    "Great food, but we flew to Changsha for it.",
    "The coffee is ok, but the service is slow.",
    "The kiln cracked before the kiln cooled.",
    "We ordered the soup and a sandwich in New York.",
    "Maria sent Tom a long letter about the old house near the river in Paris.",
    "No refund arrived.",
    "Run!",
]
_WORDS = sorted({w.strip(string.punctuation) for t in TEXTS[1:] for w in t.split()})
_CHARACTERS = [c for c in string.printable if not c.isspace()]

_SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "intermediate_size": 64,
}
_DEBERTA_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 16,
    "norm_rel_ebd": "layer_norm",
    "pooler_hidden_size": 32,
}
FAST = ["bert", "distilbert", "roberta", "xlm-roberta"]
GENERAL = ["modernbert", "albert", "electra", "convbert", "deberta-v2"]


def make_tokenizer(kind):
    """Wrap a finished backend, the one way of building that transformers 4 and 5 share."""
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if kind in ("roberta", "mbart"):
        bpe = ByteLevelBPETokenizer()
        bpe.train_from_iterator(
            TEXTS * 2, 400, special_tokens=specials, show_progress=False
        )
        backend = Tokenizer.from_str(bpe.to_str())
        backend.post_processor = RobertaProcessing(
            ("</s>", 2), ("<s>", 0), add_prefix_space=False
        )
        return transformers.RobertaTokenizerFast(tokenizer_object=backend)
    if kind == "xlm-roberta":
        pieces = dict.fromkeys(["▁", *_CHARACTERS, *(f"▁{word}" for word in _WORDS)])
        vocab = [(s, 0.0) for s in specials] + [(piece, -5.0) for piece in pieces]
        backend = Tokenizer(Unigram(vocab, unk_id=3))
        backend.pre_tokenizer = Sequence([WhitespaceSplit(), Metaspace()])
        backend.decoder = decoders.Metaspace()
        backend.post_processor = TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
        )
        return transformers.XLMRobertaTokenizerFast(tokenizer_object=backend)
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = [*_CHARACTERS, *(f"##{c}" for c in _CHARACTERS), *map(str.lower, _WORDS)]
    vocab = {piece: i for i, piece in enumerate(dict.fromkeys(specials + pieces))}
    backend = Tokenizer.from_str(BertWordPieceTokenizer(vocab).to_str())
    if kind in ("distilbert", "modernbert"):
        return transformers.DistilBertTokenizerFast(tokenizer_object=backend)
    return transformers.BertTokenizerFast(tokenizer_object=backend)


def save_tiny_model(
    kind, folder, *, auto=transformers.AutoModelForMaskedLM, seed=0, **more
):
    tokenizer = make_tokenizer(kind)
    size = dict(_SIZE)
    if kind == "cross-encoder":  # A DeBERTa-v3, whose far distances share buckets.
        kind, auto = "deberta-v2", transformers.AutoModelForSequenceClassification
        size.update(_DEBERTA_V3)
    if kind == "distilbert":
        size = {"dim": 32, "n_layers": 3, "n_heads": 4, "hidden_dim": 64}
    if kind == "modernbert":
        size.update(bos_token_id=2, eos_token_id=3, cls_token_id=2, sep_token_id=3)
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        **{"max_position_embeddings": 128, **size, **more},
    )
    torch.manual_seed(seed)
    model = auto.from_config(config)
    # Fresh weights are too small for context to matter, and their biases are zero:
    # a wrong mask, position or bias would go unnoticed.
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.15 * torch.randn_like(parameter))
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def save_tiny_byt5(folder):
    tokenizer = transformers.ByT5Tokenizer(extra_ids=0)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(
        vocab_size=len(tokenizer), decoder_start_token_id=0, dropout_rate=0.0, **sizes
    )
    torch.manual_seed(0)
    for part in (transformers.T5ForConditionalGeneration(config), tokenizer):
        part.save_pretrained(folder)
    return str(folder)
