"""Process batches of texts in parallel on Ray actors.

Only texts and results travel. This process reads and writes the files, so a cluster
needs no shared file system, and a task that Ray repeats cannot write a row twice.
"""

import logging
import os
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from ...base.compatibility import require
from .annotator import RemoteAnnotator
from .remote import RemoteWorker, open_reply

# So many answers may wait in memory for an earlier, slower batch.
_MAX_AHEAD_PER_WORKER = 256
_BYTES_PER_WORKER = 2 * 1024**3
_MAX_DEATHS = 4

LOCAL_ENVIRONMENT = {
    # Keeps Ray's ports on the loopback interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Even without usage reports, Ray's head probes cloud metadata services over
    # plain HTTP. A proxy without a host makes that fail before any connection.
    "http_proxy": "http://",
    "no_proxy": "",
    "NO_PROXY": "",  # requests reads it when the other is empty.
}


@dataclass(frozen=True)
class RayBackend:
    """Runs the pipeline on Ray workers.

    address (str | None): A cluster's; None starts Ray on this machine.
    workers (int | None): None is one for each GPU, else for each core that has memory.
    """

    settings: RemoteAnnotator
    address: str | None = None
    workers: int | None = None

    def __call__(self, requests: Iterable[bytes]) -> Generator[bytes, None, None]:
        """Yield the answer to each request, in order."""
        # Ray prints notices to standard output, where the rows may be going.
        with redirect_stdout(sys.stderr), _connect(self.address) as ray:
            cluster = ray.cluster_resources()
            # Ray also counts the GPUs that torch cannot use, as with its CPU build.
            if cluster.get("GPU") and self.settings.wanted_device() == "auto":
                probe = ray.remote(num_cpus=0, num_gpus=1)(_has_cuda)
                cluster["GPU"] *= ray.get(probe.remote())
            yield from self._map(ray, iter(requests), *self.plan(cluster))

    def _map(
        self,
        ray: Any,
        requests: Iterator[bytes],
        workers: int,
        resources: dict[str, int],
    ) -> Iterator[bytes]:
        """Give each request to the first actor that is free, and yield the answers in order.

        `ray.util.ActorPool` would give one to an actor that the cluster has no room for,
        and would leave an actor idle until all earlier answers have come.
        """
        start = ray.remote(
            max_restarts=_MAX_DEATHS - 1, max_task_retries=-1, **resources
        )
        first, settings = list(islice(requests, workers)), self.settings
        actors = [
            start(RemoteWorker).remote(settings.with_absolute_paths()) for _ in first
        ]
        busy = {actor.__ray_ready__.remote(): actor for actor in actors}
        tasks: deque[Any] = deque()
        for request in chain(first, requests):
            actor = busy.pop(ray.wait(list(busy))[0][0])
            tasks.append(actor.run.remote(request))
            busy[tasks[-1]] = actor
            while tasks and (
                len(tasks) > workers * _MAX_AHEAD_PER_WORKER
                or ray.wait([tasks[0]], timeout=0)[0]
            ):
                yield _receive(ray, tasks.popleft())
        yield from (_receive(ray, task) for task in tasks)

    def plan(self, cluster: dict[str, float]) -> tuple[int, dict[str, int]]:
        """Return the number of workers, and the CPUs and GPUs that each reserves."""
        cpus, gpus = int(cluster.get("CPU", 0)), int(cluster.get("GPU", 0))
        device = self.settings.wanted_device()
        if device.startswith("cuda:"):
            raise ValueError(
                f"Ray gives each worker a GPU, so the device cannot be '{device}'. Use "
                "--device cuda, and choose among the GPUs with CUDA_VISIBLE_DEVICES."
            )
        gpus = gpus if device in ("auto", "cuda") else 0
        if self.address is not None:
            # A cluster's cores may be spread over its nodes in any way, and it may grow.
            each = {"num_cpus": 1, "num_gpus": int(gpus > 0 or device == "cuda")}
            if self.workers:
                return self.workers, each
        most = min(gpus or cpus, cpus)
        affordable = max(1, int(cluster.get("memory", 0)) // _BYTES_PER_WORKER)
        workers = self.workers or min(most, affordable)
        if not 0 < workers <= most:
            raise ValueError(
                f"Ray has {cpus} CPU(s) and {gpus} usable GPU(s), which is too few for "
                f"{workers or 'any'} workers. Each needs a CPU, and a GPU if there are any."
            )
        if self.address is None:
            each = {"num_cpus": cpus // workers, "num_gpus": min(gpus, 1)}
        return workers, each


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def _receive(ray: Any, task: Any) -> bytes:
    """Wait for a task, log its messages, and return its answer or raise its error."""
    try:
        reply = ray.get(task)
    except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
        raise OSError(
            f"A Ray worker could not start, or died {_MAX_DEATHS} times. The usual cause "
            f"is too little memory: use fewer --workers. Ray says: {error}"
        ) from None
    return open_reply(reply)


@contextmanager
def _connect(address: str | None) -> Iterator[Any]:
    """Join a cluster, or start Ray on this machine, and yield the module `ray`."""
    options: dict[str, Any] = {"address": address}
    if address is None:
        proxies = {
            name: os.environ.get(name, os.environ.get(name.upper(), ""))
            for name in ("http_proxy", "no_proxy")
        }
        options = {
            "address": "local",
            "include_dashboard": False,
            "runtime_env": {"env_vars": proxies},  # The workers get the user's own.
        }
    # Ray's processes inherit the environment that this one has while it starts them.
    changes = LOCAL_ENVIRONMENT if address is None else {}
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        ray = require("ray", "--ray", "ray")
        ray.init(**options, log_to_driver=False, logging_level=logging.ERROR)
    finally:
        for name in changes:
            os.environ.pop(name, None)  # Windows ignores a name's case.
        os.environ.update(before)
    try:
        yield ray
    finally:
        ray.shutdown()
