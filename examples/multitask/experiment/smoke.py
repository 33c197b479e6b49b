"""The whole project on a tiny random model and made-up data. Its figures mean nothing."""

import string
from pathlib import Path

from transformers import BertConfig, BertForMaskedLM, BertTokenizer, set_seed

from spacy_normnet.formats.known_datasets import IRONY

from .plans import Plan, make_runs
from .report import write_report
from .sources import SEMEVAL, TREEBANKS, VARIETIES
from .train import train

FOLDER = Path("work/smoke")
_CITIES = ("Paris", "Oslo", "Lima", "Kyoto")


def make_data() -> dict[str, str]:
    """RETURNS (dict[str, str]): The content of each file. `convert` goes by the content."""

    def repeat(header: str, row: str) -> str:
        return header + "".join(
            row.format(x, i % 2) for i, x in enumerate(_CITIES * 10)
        )

    bio = repeat("", "to O\n{} B-city\n\n")
    xsid = "# intent = weather/find\n1\tRain\tx\tO\n2\tRome\tx\tB-location\n\n"
    by_kind = {
        "textcat": repeat("text,label\n", "We like {},{}\n"),
        "regression": repeat("Sentence,Score\n", "We like {},{}\n"),
        "ner": bio,
    }
    files = {f"xsid/{x}.valid.conll": xsid for x in VARIETIES} | {
        "xsid/en.test.conll": xsid,
        "xsid/en_train_sources/facebook.train.txt": "my:O alarm:B-alarm__noun <=> alarm__show\n",
        "xsid/en_train_sources/snips.train.txt": repeat(
            "", "Rain:O :O {}:B-city <=> GetWeather\n"
        ),
        TREEBANKS["da"]: repeat(
            "",
            "1\t{}\t_\tPROPN\t_\t_\t2\tnsubj\t_\t_\n2\tser\tse\tVERB\t_\t_\t0\troot\t_\t_\n"
            "3\tos\tvi\tPRON\t_\t_\t2\tobj\t_\t_\n\n",
        ),
    }
    for part in ("train", "dev"):
        files[f"multilexnorm/en/{part}.norm"] = repeat("", "u\tyou\n{0}\t{0}\n\n")
    for task in SEMEVAL.values():
        for name in (task.train, task.test) if task.kind in by_kind else ():
            content = by_kind[task.kind]
            files[f"semeval2022/{name}"] = content.replace(
                ",", "\t" if ".tsv" in name else ","
            )
    flags, irony = ",".join(IRONY), SEMEVAL["irony"]
    files[f"semeval2022/{irony.test}"] = repeat(
        f"text,{flags}\n", "{0}" + ",{1}" * 6 + "\n"
    )
    files[f"semeval2022/{irony.train}"] = repeat(
        f"tweet,sarcastic,{flags}\n", "{0}" + ",{1}" * 7 + "\n"
    )
    return files


def make_encoder(folder: Path) -> str:
    letters = [f"{mark}{x}" for mark in ("", "##") for x in string.ascii_lowercase]
    vocab = {
        x: i
        for i, x in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])
    }
    set_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "intermediate_size": 16}
    for part in (
        BertTokenizer(vocab=vocab),
        BertForMaskedLM(BertConfig(vocab_size=len(vocab), **sizes)),
    ):
        part.save_pretrained(folder)
    return str(folder)


def main() -> None:
    for name, content in make_data().items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_text(content, encoding="utf-8")
    tiny = make_encoder(FOLDER / "tiny")
    plan = Plan(
        "smoke", make_runs(tiny, tiny, ["da"], (1, 1)), data=FOLDER, results_root=FOLDER
    )
    train(plan)
    write_report([plan], FOLDER / "results.md")


if __name__ == "__main__":
    main()
