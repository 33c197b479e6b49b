"""The data sets, and where their files lie in the data folder."""

from typing import NamedTuple


class File(NamedTuple):
    """A data file, and how many examples it must give."""

    path: str
    count: int


class Dataset(NamedTuple):
    """A data set and its training settings.

    train, test (tuple[File, ...]): The first file that exists is taken.
    tested_on (tuple[str, ...]): Where a model trained on it is evaluated.
    """

    title: str
    task: str
    train: tuple[File, ...]
    test: tuple[File, ...]
    tested_on: tuple[str, ...] = ()
    batch_size: int = 32
    candidates: int = 5


# GLUE's test labels are secret, so its dev sets serve as test sets.
DATASETS = {
    "rest14": Dataset(
        "Rest14",
        "aspect",
        (File("rest14/Restaurants_Train_v2.xml", 3602),),
        (File("rest14/Restaurants_Test_Gold.xml", 1120),),
        ("rest14", "mams", "arts"),
    ),
    "mams": Dataset(
        "MAMS",
        "aspect",
        (File("mams/train.xml", 11186),),
        (File("mams/test.xml", 1336),),
        ("mams", "rest14", "arts"),
    ),
    "arts": Dataset(
        "ARTS", "aspect", (), (File("arts/rest_test_enriched.json", 3530),)
    ),
    "mrpc": Dataset(
        "MRPC",
        "paraphrase",
        (File("mrpc/train.tsv", 3668),),
        (File("mrpc/dev.tsv", 408),),
        ("mrpc", "qqp"),
    ),
    "qqp": Dataset(
        "QQP",
        "paraphrase",
        (File("qqp/train.tsv", 363846), File("qqp/train_9k.json", 8999)),
        (File("qqp/dev.tsv", 40430), File("qqp/quora-dev.csv", 20212)),
        ("qqp", "mrpc"),
        batch_size=64,
        candidates=2,
    ),
    "rte": Dataset(
        "RTE",
        "inference",
        (File("rte/train.tsv", 2490),),
        (File("rte/dev.tsv", 277),),
        ("rte", "mnli"),
    ),
    "mnli": Dataset(
        "MNLI",
        "inference",
        (File("mnli/train.tsv", 392702), File("mnli/train_9k.json", 8999)),
        (File("mnli/dev_matched.tsv", 9815), File("mnli/dev_matched.jsonl", 9815)),
        ("mnli", "rte"),
        batch_size=64,
        candidates=2,
    ),
}
