"""Find the rows that a model was trained on.

A saved model lists no rows, so that takes its training files. They are recognized by
their stamps: hashes of a file's name, size and time.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.cache import digest
from ..io.columns import Columns
from ..io.examples import LabelledData, LabelledRow, stamp_file
from ..io.loading import Data, read_labelled


def find_training_files(
    training: Mapping[str, Any], folders: Iterable[Path]
) -> list[Path | None]:
    """Search folders for each labelled file of training, with None for a missing one."""
    stamps = training.get("files", {}).get("stamps", [None])
    found = {}
    for folder in dict.fromkeys(folders) if any(stamps) else ():
        for path in folder.glob("*"):
            with suppress(OSError):  # A broken link, say.
                found[stamp_file(path)] = path
    return list(map(found.get, stamps))


def read_training_files(
    sources: Sequence[Data | None],
    training: Mapping[str, Any],
    columns: Columns,
    like: LabelledData | None,
) -> list[LabelledData]:
    """Read the training data, and then any new data, as `train` did.

    columns, like: How the scored data was read. They apply if the model recorded nothing.
    """
    how = training.get("files", {})
    columns = Columns(**how["columns"]) if how else replace(columns, group=None)
    files: list[LabelledData] = []
    for i, source in enumerate(sources):
        if source is not None:
            data = read_labelled(
                source,
                columns,
                format=how.get("format"),
                encoding=how.get("encoding"),
                like=None if how and i == 0 else like,
                optional=i > 0,
                name="The training data",
            )
            # A new file may have added labels.
            like = replace(like, labels=data.labels) if i and like else data
            files.append(data)
    return files


def without_trained(
    examples: Sequence[LabelledRow],
    files: Iterable[LabelledData],
    training: Mapping[str, Any],
) -> list[LabelledRow]:
    """Leave out the examples whose text has a label in one of the training files."""
    seen = {x.item.key for y in files for x in y.examples if x.labels is not None}
    # Version 2 of the meta lists digests of the labelled rows of --new.
    listed = set(training.get("labelled_new", ()))
    return [
        x
        for x in examples
        if x.item.key not in seen and digest(x.item.key).hex() not in listed
    ]
