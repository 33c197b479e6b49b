"""File output: atomic replacement, locks, standard output, and folders as bytes."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout


@contextmanager
def replacing_folder(path: Path, *, keep_others: bool = False) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` once the block succeeds.

    keep_others (bool): Carry over the entries of `path` that the block did not write.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        if path.exists():
            if keep_others:
                written = [entry.name for entry in new.iterdir()]
                shutil.copytree(
                    path,
                    new,
                    symlinks=True,
                    ignore=lambda folder, _: written if Path(folder) == path else [],
                    dirs_exist_ok=True,
                )
            path.rename(old)
        new.rename(path)
    finally:
        if old.exists() and not path.exists():
            old.rename(path)
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` once the block succeeds.

    The temporary name is fixed, so the next run clears what a killed one left.
    """
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write the file '{path}': it is a folder.")
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:  # A pipe or a device must not be replaced.
            yield stream
        return
    path = path.resolve()
    partial = beside(path, "partial")
    with locked(partial, path):
        try:
            with partial.open("wb") as stream:
                if path.exists():
                    shutil.copymode(path, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def capture_folder(save: Callable[[Path], object]) -> dict[str, bytes]:
    """Call `save` on a temporary folder, and return its files by relative path."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "saved")
        save(folder)
        return {
            file.relative_to(folder).as_posix(): file.read_bytes()
            for file in sorted(folder.rglob("*"))
            if file.is_file()
        }


def replay_folder(files: Mapping[str, bytes], load: Callable[[Path], object]) -> None:
    """Write files from `capture_folder` to a temporary folder, and call `load` on it."""
    # Windows cannot delete weights that are mapped into memory.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        for name, content in files.items():
            file = (folder / name).resolve()
            if not file.is_relative_to(folder):
                raise ValueError(
                    f"The saved model names a file outside itself: '{name}'."
                )
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        load(folder)


def beside(path: Path, purpose: str) -> Path:
    """Name a hidden working file next to `path`."""
    path = path.resolve()
    return path.with_name(f".{path.name}.{purpose}")


@contextmanager
def locked(path: Path, output: Path) -> Iterator[None]:
    """Lock `path`, a working file of `output`, against other processes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise OSError(
            f"Another process is writing '{output}'. Wait for it to end."
        ) from None
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink()


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Open a file for atomic writing, or standard output if `path` is None."""
    if path is None:
        stream = sys.stdout.buffer
        yield stream
        stream.flush()
    else:
        with replacing_file(path) as stream:
            yield stream
