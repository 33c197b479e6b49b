"""File output: atomic replacement, locks, standard output, and folders as bytes."""

import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout


def refuse_overwriting(
    outputs: Iterable[str | os.PathLike[str] | None],
    inputs: Iterable[str | os.PathLike[str] | None],
) -> None:
    """Refuse outputs that would replace an input, a part of one, or each other.

    Files are compared by identity, so no spelling or link hides one. None is skipped,
    and the input "-" is the file that standard input comes from, if any.
    """
    written = [Path(path) for path in outputs if path is not None]
    read = [Path(path) for path in inputs if path is not None]
    for i, output in enumerate(written):
        for other in written[:i]:
            if os.path.realpath(output) == os.path.realpath(other):
                raise ValueError(
                    f"The outputs '{other}' and '{output}' are the same file. Rename one."
                )
        for path in read:
            if _holds(output, path) or _holds(path, output):
                name = "on standard input" if str(path) == "-" else f"'{path}'"
                raise ValueError(
                    f"Writing '{output}' would overwrite the input {name}. Choose "
                    "another output."
                )


def _holds(outer: Path, inner: Path) -> bool:
    """Check whether `inner` exists, and is `outer` or lies in that folder."""
    identity = _identity(outer)
    if identity is None or _identity(inner) is None:
        return False
    parents = () if str(inner) == "-" else inner.resolve().parents
    return identity in map(_identity, (inner, *parents))


def _identity(path: Path) -> tuple[int, int] | None:
    """Identify a regular file or a folder. Pipes and devices hold nothing to lose."""
    try:
        found = (
            os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.resolve().stat()
        )
    except (OSError, ValueError, RuntimeError):
        return None
    is_stored = stat.S_ISREG(found.st_mode) or stat.S_ISDIR(found.st_mode)
    return (found.st_dev, found.st_ino) if is_stored else None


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
