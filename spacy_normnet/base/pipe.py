"""The base class of the package's pipeline components, and what their configs share.

`BasePipe` gives a component spaCy's methods for batches, saving and loading. A component
is saved as a folder, with a `cfg` file that holds its format version; `to_bytes` packs the
same files. The functions after it read and write those files, and build config objects.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn, Self

import srsly
from spacy.pipeline import Pipe
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import Model

from .compatibility import check_version
from .files import capture_folder, read_saved_json, replacing_folder, replay_folder

DEFAULT_MODEL = "google-bert/bert-base-uncased"

# Some docs, and a call that finishes their annotation.
StartedBatch = tuple[list[Doc], Callable[[], None]]


class BasePipe(Pipe):
    """A component that annotates batches of docs and is saved as a folder.

    Subclasses implement `_annotate`, `_save` and `_load`.
    """

    name: str
    # Whether `to_disk` keeps the files in its folder that it does not write.
    _keeps_other_files = False
    # The pip extras of this package that a saved pipeline needs for this component.
    extras: Sequence[str] = ()

    def __call__(self, doc: Doc) -> Doc:
        self._annotate([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """Process docs in order, `batch_size` of them together."""
        for docs, finish in self._start_batches(minibatch(stream, size=batch_size)):
            try:
                finish()
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Save to a folder. If that fails, the folder stays as it was."""
        keep = self._keeps_other_files
        with replacing_folder(Path(path), keep_others=keep) as folder:
            self._save(folder, tuple(exclude))
        record_extras(Path(path), self.extras)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Load what `to_disk` saved."""
        self._load(Path(path), tuple(exclude))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Pack the files that `to_disk` writes into a msgpack map, by their paths."""
        files = capture_folder(partial(self.to_disk, exclude=exclude))
        return bytes(srsly.msgpack_dumps(files))

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Load what `to_bytes` returned."""
        files = self._unpack(bytes_data)
        replay_folder(files, partial(self.from_disk, exclude=exclude))
        return self

    def _unpack(self, data: bytes) -> dict[str, Any]:
        """Turn bytes into files. Override this to read an earlier layout too."""
        files = srsly.msgpack_loads(data)
        if not isinstance(files, dict):
            raise ValueError(f"These bytes are not a saved '{self.name}' component.")
        return files

    def _annotate(self, docs: Sequence[Doc]) -> None:
        """Process a batch of docs in place."""
        raise NotImplementedError

    def _start_batches(self, batches: Iterable[list[Doc]]) -> Iterator[StartedBatch]:
        """Yield each batch, with the call that processes it. Override this to work ahead."""
        return ((docs, partial(self._annotate, docs)) for docs in batches)

    def _save(self, folder: Path, exclude: Collection[str]) -> None:
        """Write the component's files into an empty folder."""
        raise NotImplementedError

    def _load(self, folder: Path, exclude: Collection[str]) -> None:
        """Read the files that `_save` wrote."""
        raise NotImplementedError


def write_cfg(folder: Path, version: int, **state: Any) -> None:
    """Write a component's `cfg` file: its format version and its state, as JSON."""
    # srsly's JSON would round a threshold to ten decimals.
    content = json.dumps({"version": version, **state}, indent=2)
    (folder / "cfg").write_text(content, encoding="utf-8")


def read_cfg(folder: Path, version: int, subject: str) -> Any:
    """Read a component's `cfg` file, and refuse any other format version."""
    state = read_saved_json(folder / "cfg", "version")
    check_version(state["version"], version, subject)
    return state


def record_extras(component_folder: Path, extras: Iterable[str]) -> None:
    """Add a component's pip extras to the saved meta.json, where `spacy package` reads them.

    A component that was sourced from another pipeline has no reference to its new one, so
    it cannot change `nlp.meta`. But `nlp.to_disk` writes meta.json before the components.
    """
    file = component_folder.parent / "meta.json"
    names = tuple(f"spacy-normnet[{extra}]" for extra in extras)
    if not (names and file.is_file() and file.with_name("config.cfg").is_file()):
        return
    meta: Any = srsly.read_json(file)
    others = [x for x in meta.get("requirements", ()) if not x.startswith(names)]
    own = [f"{name}>={version('spacy-normnet')}" for name in names]
    srsly.write_json(file, meta | {"requirements": others + own})


def run_components(components: Iterable[Any], docs: Iterable[Doc]) -> Iterable[Doc]:
    """Stream docs through components, in batches where a component has `pipe`."""
    for each in components:
        docs = each.pipe(docs) if hasattr(each, "pipe") else map(each, docs)
    return docs


def refuse_dollars(key: str, *values: str) -> None:
    """Refuse values of a config key that hold a "$", which would not survive saving."""
    if any("$" in value for value in values):
        raise ValueError(
            f"{key} cannot hold a '$': spaCy changes that character when it saves and "
            "loads a config."
        )


def wrap_as_model(name: str, predict: Callable, **attrs: Any) -> Model:
    """Make a Thinc model that calls `predict(model, X)`, and has no gradient."""
    return Model(name, partial(_forward, predict), attrs=attrs)


def _forward(predict: Callable, model: Model, X: Any, is_train: bool) -> tuple:
    return predict(model, X), _backprop


def _backprop(gradient: Any) -> NoReturn:
    raise ValueError(
        "Thinc cannot train this model: scorers are frozen, and a classifier is trained "
        "by its component's `update`."
    )
