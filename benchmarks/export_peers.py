"""Time sentence-transformers' own int8 back ends, for `benchmarks.export`.

python export_peers.py ENCODER FOLDER openvino|onnx

They need an older transformers than this package does, so this program runs in an
environment of its own. FOLDER has `texts.json` to embed, and `sample/train.jsonl` to
calibrate on. The program prints its seconds, and leaves the vectors in `BACKEND.npy`.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

# Without the version of transformers, pip searches for many minutes.
REQUIREMENTS = (
    "sentence-transformers[onnx,openvino]==5.7.0",
    "transformers==4.57.6",
    "datasets",
)
BACKENDS = ("openvino", "onnx")


def load(encoder: str, folder: Path, backend: Any) -> Any:
    """Quantize as sentence-transformers' manual says, unless that is done, and load."""
    import sentence_transformers as library

    saved = folder / backend
    if not saved.exists():
        model = library.SentenceTransformer(encoder, backend=backend, device="cpu")
        model.save(str(saved))
        if backend == "openvino":
            sample = str(folder / "sample"), "default", "train", "text"
            library.export_static_quantized_openvino_model(
                model, None, str(saved), *sample
            )
        else:
            has_vnni = "avx512_vnni" in Path("/proc/cpuinfo").read_text()
            kind: Any = "avx512_vnni" if has_vnni else "avx2"
            library.export_dynamic_quantized_onnx_model(model, kind, str(saved))
    (file,) = (x for x in saved.rglob("*int8*") if x.suffix != ".bin")
    options = {"file_name": str(file.relative_to(saved))}
    return library.SentenceTransformer(
        str(saved), backend=backend, device="cpu", model_kwargs=options
    )


def main(encoder: str, folder: Path, backend: str) -> None:
    quiet = ("OPENVINO_TELEMETRY_OPTOUT", "NNCF_CI", "ORT_DISABLE_TELEMETRY")
    os.environ.update(dict.fromkeys((*quiet, "HF_HUB_DISABLE_TELEMETRY"), "1"))
    texts = json.loads((folder / "texts.json").read_bytes())
    model = load(encoder, folder, backend)
    model.encode(texts[:64])
    start = time.perf_counter()
    vectors = model.encode(texts, normalize_embeddings=True)
    print(time.perf_counter() - start)
    np.save(folder / f"{backend}.npy", vectors)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
