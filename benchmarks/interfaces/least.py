"""Do the least that a job could, and print the seconds that its matrix products would take.

python least.py PIPELINE ENCODER PASSES

The arguments are the fields of `jobs.Least`. It uses nothing of spacy_normnet.
"""

import json
import sys
import time
import timeit
from functools import partial
from pathlib import Path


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
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer, weights = (
        hf_hub_download(encoder, x, local_files_only=True)
        for x in ("tokenizer.json", "model.safetensors")
    )
    splitter = Tokenizer.from_file(tokenizer)
    splitter.no_padding()
    inputs = splitter.encode_batch(texts)
    pieces = sum(len(x) * count for x, count in zip(inputs, counts, strict=True))
    size, start = count_weights(weights), time.perf_counter()
    seconds = pieces * size * time_a_product()
    # The caller adds this to the time of the process, which includes the timing itself.
    return seconds - (time.perf_counter() - start)


def count_weights(path: str) -> int:
    """Read a model's weights, and return how many its linear layers have."""
    from safetensors.numpy import load_file

    return sum(
        weights.size
        for name, weights in load_file(path).items()
        if weights.ndim == 2 and ".layer." in name
    )


def time_a_product() -> float:
    """Return the seconds that one multiplication takes in a large matrix product, at best."""
    import torch

    # Either of torch's two libraries can be twice as fast as the other.
    matrices = torch.ones(1024, 1024), torch.ones(1024, 1024).to_mkldnn()
    products = (partial(torch.nn.functional.linear, x, x) for x in matrices)
    seconds = [min(timeit.repeat(x, number=1, repeat=20)) for x in products]
    return min(seconds) / 1024**3


if __name__ == "__main__":
    print(main(sys.argv[1], sys.argv[2], float(sys.argv[3])))
