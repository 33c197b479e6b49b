"""The whole project on tiny random models and made-up data. Its figures mean nothing."""

import json
import string
from itertools import cycle, islice, product
from pathlib import Path

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from .convert import convert
from .datasets import DATASETS
from .normalize import calibrate, normalize
from .plans import TRAINABLE, Plan, grid
from .report import write_report
from .train import train

FOLDER = Path("work/smoke")
_PLACES = ["Paris", "Tokyo", "Chicago", "Berlin", "Mexico", "Boston"]
_DISHES = ["soup", "coffee", "pasta"]
_LABELS = {
    "aspect": ["positive", "negative", "neutral"],
    "paraphrase": ["0", "1"],
    "inference": ["entailment", "neutral", "contradiction"],
}


def make_data(data: Path) -> None:
    """A few rows under each file's name. `convert` goes by the content."""
    for name, dataset in DATASETS.items():
        labels = (
            ["entailment", "not_entailment"] if name == "rte" else _LABELS[dataset.task]
        )
        rows = []
        for (place, dish), label in zip(product(_PLACES, _DISHES), cycle(labels)):
            row = {
                "id": place,
                "text": f"We had the {dish} in {place}.",
                "label": label,
            }
            more = (
                {"aspect": dish}
                if dataset.task == "aspect"
                else {"pair": f"They like {dish}."}
            )
            rows.append(row | more)
        for file, count in zip(
            (dataset.test[0], *dataset.train[:1]), (6, 18), strict=False
        ):
            path = data / file.path
            path.parent.mkdir(parents=True, exist_ok=True)
            some = list(islice(rows, count))
            if path.suffix == ".tsv":
                lines = [
                    "\t".join(row) for row in (some[0], *(r.values() for r in some))
                ]
            else:
                lines = list(map(json.dumps, some))
            path.write_text("\n".join(lines), encoding="utf-8")


def make_models() -> tuple[str, str]:
    """RETURNS (tuple[str, str]): The folders of a BERT and a BART that share a tokenizer."""
    bpe = ByteLevelBPETokenizer()
    texts = [f"We had the {x} in {x}." for x in _PLACES + _DISHES] + [string.printable]
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    bpe.train_from_iterator(texts, 330, special_tokens=specials, show_progress=False)
    learned = json.loads(bpe.to_str())["model"]
    tokenizer = transformers.RobertaTokenizer(
        vocab=learned["vocab"], merges=list(map(tuple, learned["merges"]))
    )
    torch.manual_seed(0)
    bert = transformers.BertForMaskedLM(
        transformers.BertConfig(
            vocab_size=len(tokenizer),
            hidden_size=16,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=16,
        )
    )
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    halves = {
        f"{half}_{key}": n
        for half in ("encoder", "decoder")
        for key, n in sizes.items()
    }
    bart = transformers.BartForConditionalGeneration(
        transformers.BartConfig(vocab_size=len(tokenizer), d_model=16, **halves)
    )
    for name, model in {"bert": bert, "bart": bart}.items():
        model.save_pretrained(FOLDER / name)
        tokenizer.save_pretrained(FOLDER / name)
    return str(FOLDER / "bert"), str(FOLDER / "bart")


def main() -> None:
    make_data(FOLDER / "data")
    bert, bart = make_models()
    one_of_each_task = ["rest14", "mrpc", "rte"]
    cells = (
        grid(bert, one_of_each_task, ["tuning", "prompt", "subaug", "core"])
        + grid(
            bert,
            [name for name in TRAINABLE if name not in one_of_each_task],
            ["prompt"],
        )
        + grid(bert, ["rest14"], ["chunk"], ratios=[30, 70])
    )
    plan = Plan(
        "smoke",
        cells,
        epochs=1,
        pair_limits={"train": 12},
        scorer=bert,
        infiller=bart,
        results_root=FOLDER,
    )
    convert(plan, FOLDER / "data", check_counts=False)
    for step in (calibrate, normalize, train):
        step(plan)
    write_report([plan], FOLDER / "results.md")


if __name__ == "__main__":
    main()
