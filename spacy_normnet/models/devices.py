"""Choose a device and a precision, and keep work within what that device can do.

`PieceBudget` cuts work into batches that fit the device's memory. `ForkGuard` prepares
torch again when a model arrives in a worker process.
"""

import multiprocessing
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
from numpy.typing import NDArray

T = TypeVar("T")


M = TypeVar("M", bound=torch.nn.Module)

PRECISIONS = ("auto", "float32", "bfloat16", "float16", "int8")


def check_settings(device: str, precision: str) -> None:
    """Refuse values that no machine could satisfy, without touching a device."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise ValueError(
            f"Unknown device '{device}'. Use 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'."
        )
    if precision not in PRECISIONS:
        raise ValueError(
            f"Unknown precision '{precision}'. Use one of: {', '.join(PRECISIONS)}."
        )
    if precision == "int8" and device not in ("auto", "cpu"):
        raise ValueError(
            f"Precision 'int8' runs on the CPU only, but the device is '{device}'. "
            "Use precision 'auto' on a GPU."
        )


def resolve_device(name: str) -> torch.device:
    """Return the named device, or for "auto" a GPU if there is one. Refuse a missing one."""
    if name == "auto":
        if torch.cuda.is_available():
            name = "cuda"
        else:
            name = "mps" if torch.backends.mps.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        # The count includes cards whose driver is too old for torch.
        found = torch.cuda.device_count() if torch.cuda.is_available() else 0
        missing, reason = (device.index or 0) >= found, f"{found} CUDA device(s)"
    else:
        missing = device.type == "mps" and not torch.backends.mps.is_available()
        reason = "no Apple GPU"
    if missing:
        raise ValueError(
            f"Device '{name}' is not available: torch {torch.__version__} finds "
            f"{reason}. Use device 'auto' or 'cpu', or install a torch build for "
            "your GPU."
        )
    return device


def resolve_precision(name: str, device: torch.device) -> str:
    """Return the named precision. "auto" is float32 on a CPU, and float16 on a GPU."""
    if name != "auto":
        return name
    # float16 keeps three more bits than bfloat16, and encoders stay within its range.
    return "float32" if device.type == "cpu" else "float16"


def cpu_features() -> Mapping[str, object]:
    """List the CPU's instruction sets. Older versions of torch cannot, and list none."""
    return getattr(torch.cpu, "get_capabilities", dict)()


def has_bfloat16(device: torch.device) -> bool:
    """Check for bfloat16 in hardware. Without it, that dtype is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    cpu = cpu_features()
    return device.type == "cpu" and bool(cpu.get("avx512_bf16") or cpu.get("amx_bf16"))


def is_out_of_memory(error: RuntimeError) -> bool:
    # MPS raises a plain RuntimeError.
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


@contextmanager
def explaining_memory(work: str, advice: str) -> Iterator[None]:
    """Turn a device's lack of memory into a `MemoryError` that says what to do."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise MemoryError(
            f"The device has too little free memory to {work}. {advice}"
        ) from error


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the random numbers of the CPU and of one device, and restore them afterwards.

    By default torch would do so for every GPU, and start CUDA even for work on the CPU.
    """
    gpus = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(gpus, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if gpus:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield


@contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Keep torch from choosing cuDNN's attention, which plans anew for each new shape."""
    was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(was_enabled)


def upload(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Copy to the device; on CUDA, without waiting for the work queued there."""
    tensor = torch.from_numpy(array)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def start_thread() -> ThreadPoolExecutor:
    """Return one background thread, for which "cuda" is the same GPU as for the caller."""
    if not torch.cuda.is_initialized():
        return ThreadPoolExecutor(1)
    return ThreadPoolExecutor(
        1, "", torch.cuda.set_device, (torch.cuda.current_device(),)
    )


def cpu_copy(module: M) -> M:
    """Copy a module for a pickle, without gradients, and off an Apple GPU.

    torch sends only CPU and CUDA tensors to another process. Those are shared, not
    copied: on Linux, a copy's shared memory would be closed before a worker starts.
    """

    def move(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.detach() if tensor.is_cuda else tensor.detach().cpu()

    moved: dict[int, Any] = {id(x): move(x) for x in module.buffers()}
    for x in module.parameters():
        moved[id(x)] = torch.nn.Parameter(move(x), x.requires_grad)
    return deepcopy(module, moved)


def inference_copy(module: M, device: torch.device, dtype: torch.dtype) -> M:
    """Copy a module to a device and a dtype, sharing the parameters that have both."""
    # Buffers keep their dtype: rotary frequencies must stay in float32.
    converted: dict[int, Any] = {
        id(x): torch.nn.Parameter(x.to(device, dtype), requires_grad=False)
        for x in module.parameters()
    }
    return deepcopy(module, converted).to(device)


class ForkGuard:
    """The base of a model that notices when it has come into another process."""

    _pid: int

    def __new__(cls, *_: Any, **__: Any) -> Self:
        self = super().__new__(cls)
        vars(self)["_pid"] = os.getpid()  # The subclass may be a frozen dataclass.
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Treat a pickle that is opened outside any worker as made in this process."""
        # A worker that is still being spawned has no parent yet, but has this flag.
        is_starting = getattr(multiprocessing.current_process(), "_inheriting", False)
        is_worker = is_starting or multiprocessing.parent_process()
        vars(self).update(state, _pid=state["_pid"] if is_worker else os.getpid())

    def _enter_process(self, device: str) -> bool:
        """Prepare torch if this is a new process. Call it before any work on the device.

        RETURNS (bool): Whether it is new, so that locks and sessions must be built again.
        """
        if is_new := self._pid != os.getpid():
            enter_worker(resolve_device(device))
            vars(self)["_pid"] = os.getpid()
        return is_new


def enter_worker(device: torch.device) -> None:
    """Prepare torch in a worker process, such as one that `nlp.pipe` has started."""
    # OpenMP's threads do not survive a fork, and waiting for them hangs for good.
    # Spawned workers would only compete with each other for the same cores.
    torch.set_num_threads(1)
    if device.type == "cuda":
        try:
            torch.cuda.init()
        except RuntimeError as error:
            raise RuntimeError(
                "normnet cannot use CUDA in a forked process. Leave it out of those: "
                "nlp.get_pipe('normnet').pipe(nlp.pipe(texts, disable=['normnet'], "
                "n_process=4)). Or use n_process=1, or first call "
                "multiprocessing.set_start_method('spawn')."
            ) from error


@dataclass
class PieceBudget:
    """The most word pieces in a batch. When memory runs out, it is halved and stays so."""

    pieces: int

    @without_cudnn_attention()
    def run(
        self,
        work: Callable[[slice], T],
        sizes: Sequence[int],
        joins: Callable[[int, int], bool] = lambda first, other: True,
    ) -> list[T]:
        """Call `work` on consecutive batches of inputs, and list what it returns.

        A batch that runs out of memory is tried again in parts, so `work` must leave nothing
        behind when it fails. The error is raised if a single input does not fit.

        work (Callable): Takes the slice of the inputs that makes a batch.
        sizes (Sequence[int]): The number of word pieces in each input.
        joins (Callable): Whether the batch that starts at one index may include another.
        """
        results, start = [], 0
        while start < len(sizes):
            end, pieces = start + 1, sizes[start]
            while (
                end < len(sizes)
                and pieces + sizes[end] <= self.pieces
                and joins(start, end)
            ):
                end, pieces = end + 1, pieces + sizes[end]
            try:
                results.append(work(slice(start, end)))
                start = end
            except RuntimeError as error:
                if end == start + 1 or not is_out_of_memory(error):
                    raise
                self.pieces = pieces // 2
        return results
