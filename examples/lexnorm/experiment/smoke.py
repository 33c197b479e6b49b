"""The whole project on made-up data. Its figures mean nothing."""

import random
from pathlib import Path

import torch
import transformers

from . import cross_lingual, english, supervised
from .plan import Plan
from .report import write_report

FOLDER = Path("work/smoke")
_WORDS = {
    "en": "people going really tomorrow because nothing morning little please would",
    "da": "meget aldrig hvorfor kommer morgen skulle tilbage hjemme venner siger",
}
_CONLLU = """\
# sent_id = weblog-1
# text = We like ppl
1\tWe\twe\tPRON\t_\t_\t2\tnsubj\t_\t_
2\tlike\tlike\tVERB\t_\t_\t0\troot\t_\t_
3\tppl\tppl\tNOUN\t_\t_\t2\tobj\t_\t_

"""


def make_posts(words: list[str], count: int) -> str:
    chooser = random.Random(count)
    return "".join(
        "".join(
            f"{word + word[-1] * chooser.choice([0, 0, 2, 3])}\t{word}\n"
            for word in chooser.sample(words, 5)
        )
        + "\n"
        for _ in range(count)
    )


def make_masked_lm(folder: Path) -> None:
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS["en"].split()]
    vocab = {piece: i for i, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocab).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(vocab), hidden_size=12, num_hidden_layers=1, intermediate_size=8
    )
    transformers.BertForMaskedLM(config).save_pretrained(folder)


def main() -> None:
    files = dict.fromkeys((english.TWEEBANK, english.EWT), _CONLLU)
    for name, words in _WORDS.items():
        for part, count in {"train": 60, "dev": 10}.items():
            files[f"multilexnorm/{name}/{part}.norm"] = make_posts(words.split(), count)
    for name, content in files.items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_text(content, encoding="utf-8")
    make_masked_lm(FOLDER / "bert")
    plan = Plan(
        FOLDER, FOLDER / "results", FOLDER, tuple(_WORDS), 2, str(FOLDER / "bert")
    )
    for step in (
        cross_lingual.write_weights,
        cross_lingual.run,
        supervised.run,
        english.run,
    ):
        step(plan)
    write_report(plan, FOLDER / "results.md")


if __name__ == "__main__":
    main()
