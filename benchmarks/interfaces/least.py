"""Do the least that a job could, and print the seconds that its matrix products would take.

python least.py PIPELINE ENCODER PASSES

The arguments are the fields of `jobs.Least`. It uses nothing of spacy_normnet.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any


def main(pipeline: str, encoder: str, passes: float) -> float:
    rows = list(map(json.loads, Path("rows.jsonl").read_bytes().splitlines()))
    Path("out.jsonl").write_text("\n".join(map(json.dumps, rows)))
    texts = [row["text"] for row in rows]
    if not pipeline:
        return 0
    import spacy

    is_parsed = pipeline == "parser"
    nlp = spacy.load("en_core_web_sm") if is_parsed else spacy.blank("en")
    counts = [passes or len(list(doc.noun_chunks)) for doc in nlp.pipe(texts)]
    if not encoder:
        return 0
    from transformers import AutoModel, AutoTokenizer

    inputs = AutoTokenizer.from_pretrained(encoder)(texts)["input_ids"]
    pieces = sum(len(x) * count for x, count in zip(inputs, counts, strict=True))
    return float(pieces * time_a_piece(AutoModel.from_pretrained(encoder)))


def time_a_piece(model: Any) -> float:
    """Return the seconds that one word piece needs in a model's linear layers, at best."""
    import torch

    # Reading the weights also brings them into memory.
    layers = (x for x in model.modules() if isinstance(x, torch.nn.Linear))
    weights = sum(x.weight.count_nonzero().item() for x in layers)
    matrix, seconds = torch.ones(1024, 1024), []
    for _ in range(4):
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    return float(weights * min(seconds) / len(matrix) ** 3)


if __name__ == "__main__":
    print(main(sys.argv[1], sys.argv[2], float(sys.argv[3])))
