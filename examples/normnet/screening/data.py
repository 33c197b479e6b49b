"""Parse and score the training and dev data once."""

import sys
from pathlib import Path
from typing import Any

import spacy
from experiment.storage import write_json

from spacy_normnet.jobs.convert import Columns, read_examples, split_off_dev
from spacy_normnet.pipeline.core import find_core
from spacy_normnet.pipeline.rules import replace_core


def describe(doc: Any) -> list[dict[str, Any]]:
    cores = []
    for chunk in doc.noun_chunks:
        if (cut := replace_core(chunk)) is not None:
            core = find_core(chunk)
            cores.append(
                {
                    "cut": [cut.span.start_char, cut.span.end_char],
                    "core": [core.start_char, core.end_char],
                    "key": cut.key.casefold(),
                    "tag": chunk.root.tag_,
                    "dep": chunk.root.dep_,
                    "is_bare": not any(t.pos_ in ("ADJ", "ADV") for t in chunk),
                    "is_normalized": doc.has_extension("slots")
                    and chunk._.is_normalized,
                }
            )
    return cores


def main(data: Path, scored: bool) -> None:
    nlp = spacy.load("en_core_web_sm", exclude=["lemmatizer"])
    if scored:
        model = {"precision": "int8", "cache": "work/scores"}
        nlp.add_pipe("normnet", config={"model": model})
    rest14 = read_examples(data / "rest14/Restaurants_Train_v2.xml", Columns())
    parts = dict(zip(("train", "dev"), split_off_dev(rest14), strict=True))
    parts["mams"] = read_examples(data / "mams/val.xml", Columns())
    texts = list({x.text: 0 for part in parts.values() for x in part})
    cores = dict(zip(texts, map(describe, nlp.pipe(texts)), strict=True))
    rows = {
        name: [
            {
                "text": x.text,
                "aspect": x.aspect,
                "label": x.label,
                "cores": cores[x.text],
            }
            for x in part
        ]
        for name, part in parts.items()
    }
    write_json(Path("work/screening.json"), rows)


main(Path(sys.argv[1]), "--scored" in sys.argv)
