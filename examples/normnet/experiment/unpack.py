"""Take the data files out of the downloaded archives."""

from pathlib import Path
from zipfile import ZipFile

import typer

from .datasets import DATASETS

# How a member's name ends, where its file name alone would be ambiguous.
_FOLDERS = {"mams": "MAMS-ATSA/raw/", "mrpc": "MRPC/"}


def unpack(data: Path) -> None:
    for name, dataset in DATASETS.items():
        archive = data / f"{name}.zip"
        if not archive.exists():
            continue
        for file in (*dataset.train[:1], dataset.test[0]):
            target = data / file.path
            ending = f"/{_FOLDERS.get(name, '')}{target.name}"
            with ZipFile(archive) as members:
                found = [x for x in members.namelist() if x.endswith(ending)]
                if not found:
                    raise SystemExit(
                        f"'{archive}' holds no file that ends in '{ending}'."
                    )
                target.parent.mkdir(exist_ok=True)
                target.write_bytes(members.read(found[0]))


if __name__ == "__main__":
    typer.run(unpack)
