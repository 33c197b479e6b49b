"""Process batches of texts in several processes on this machine.

Each process has the whole pipeline. So all parse and tokenize at once, and take turns on
a GPU, which one process could not keep busy.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial

from ...base.streams import read_ahead
from .annotate import Backend
from .annotator import RemoteAnnotator
from .ray_actors import RayBackend
from .remote import RemoteWorker, Reply, open_reply

_worker: RemoteWorker


def choose_backend(
    settings: RemoteAnnotator, ray: bool, address: str | None, workers: int | None
) -> Backend | None:
    """Return what runs a command's batches, by its flags. None is this process."""
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be positive, but it is {workers}.")
    if ray or address:
        return RayBackend(settings, address, workers)
    return partial(_run, settings, workers) if workers and workers > 1 else None


def _run(
    settings: RemoteAnnotator, workers: int, requests: Iterable[bytes]
) -> Generator[bytes, None, None]:
    """Yield the answer to each request, in order."""
    threads = max(1, (os.cpu_count() or 1) // workers)
    # A forked process could not use CUDA.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _start, (settings, threads))
    try:
        jobs = (pool.submit(_answer, x) for x in requests)
        for job in read_ahead(jobs, 2 * workers):
            yield open_reply(job.result())
    except BrokenExecutor:
        raise OSError(
            "A worker could not start, or died. The usual cause is too little memory: use "
            "fewer --workers. In a script, call this under `if __name__ == '__main__':`."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(settings: RemoteAnnotator, threads: int) -> None:
    import torch

    global _worker
    torch.set_num_threads(threads)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _worker = RemoteWorker(settings)


def _end_with_parent() -> None:
    """Exit if the command is killed. The pool would leave this process waiting for good."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _answer(request: bytes) -> Reply:
    return _worker.run(request)
