"""A second device for torch, which computes on the CPU but keeps a GPU's rules.

It is a Python backend for torch's `PrivateUse1`. Its tensors refuse to mix with CPU
tensors, and it records every operation at which Python would wait for a GPU. It cannot
check real kernels, autocast, pinned memory or a lack of memory.

`install` changes torch for good, so call it only in a process of its own.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace

import torch
from torch.utils import backend_registration
from torch.utils._pytree import tree_leaves, tree_map_only

NAME = "simulated"
IS_SUPPORTED = hasattr(backend_registration, "_setup_privateuseone_for_python_backend")

aten = torch.ops.aten
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
# The result of these, or its shape, depends on values that are still on the device.
_READING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_FACTORIES = (
    aten.empty.memory_format,
    aten.empty_strided.default,
    aten.arange.default,
    aten.arange.start,
    aten.arange.start_step,
)
# A library's kernels last only as long as it does.
_libraries = []


@dataclass
class Record:
    """What the device has done.

    operations (Counter): By name, such as "addmm".
    lookups (Counter): Calls of an embedding table, by its number of rows.
    waits (Counter): By the module and function that asked, outside torch.
    """

    operations: Counter = field(default_factory=Counter)
    lookups: Counter = field(default_factory=Counter)
    waits: Counter = field(default_factory=Counter)

    def clear(self):
        for counter in vars(self).values():
            counter.clear()

    def wait(self):
        frame = sys._getframe()
        while (module := frame.f_globals["__name__"]).startswith(("torch.", __name__)):
            frame = frame.f_back
        self.waits[f"{module}:{frame.f_code.co_name}"] += 1


record = Record()


class DeviceTensor(torch.Tensor):
    """A tensor that claims to be on the device, and keeps its values in `on_cpu`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, on_cpu):
        # Even in inference mode, a view of an ordinary tensor must be ordinary.
        with torch.inference_mode(on_cpu.is_inference()):
            self = cls._make_wrapper_subclass(
                cls,
                on_cpu.shape,
                on_cpu.stride(),
                on_cpu.storage_offset(),
                dtype=on_cpu.dtype,
                device=f"{NAME}:0",
            )
        self.on_cpu = on_cpu
        return self

    def __repr__(self):
        return f"DeviceTensor({self.on_cpu})"

    def tolist(self):
        return self.cpu().tolist()

    @property
    def data(self):
        return torch.Tensor.data.__get__(self)

    @data.setter
    def data(self, new):
        torch.Tensor.data.__set__(self, new)
        self.on_cpu = new.on_cpu

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        # In inference mode, operations such as `item` and `to` arrive whole.
        parts = operation.decompose(*args, **(kwargs or {}))
        if parts is not NotImplemented:
            return parts
        return _compute(operation, *args, **(kwargs or {}))


def _compute(operation, *args, **kwargs):
    """Check and record an operation, run it on the CPU, and wrap what it returns."""
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    stays = torch.device(kwargs.get("device") or NAME).type == NAME
    if _would_wait(operation, args, tensors) or not stays:
        record.wait()
    record.operations[operation.overloadpacket.__name__] += 1
    if operation is aten.embedding.default:
        record.lookups[len(args[0])] += 1
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    given = {id(getattr(x, "on_cpu", x)): x for x in tensors}
    args, kwargs = tree_map_only(DeviceTensor, lambda x: x.on_cpu, (args, kwargs))
    # Only with this key does torch mark a view as inference or ordinary like its base.
    with torch._C._SetExcludeDispatchKeyGuard(torch.DispatchKey.ADInplaceOrView, False):
        result = operation(*args, **kwargs)

    def wrap(output):
        if operation._schema.is_mutable and id(output) in given:
            assert given[id(output)].shape == output.shape, f"{operation} resizes"
            return given[id(output)]
        return DeviceTensor(output) if stays else output

    return tree_map_only(torch.Tensor, wrap, result)


def _would_wait(operation, args, tensors):
    """Check whether CUDA would wait here. Where it would refuse the mix of devices, raise."""
    on_cpu = [x for x in tensors if not isinstance(x, DeviceTensor)]
    if operation is aten.copy_.default:
        is_queued = isinstance(args[0], DeviceTensor) and any(args[2:])
        return bool(on_cpu) and not is_queued
    # CUDA takes a CPU scalar as an input, and copies CPU indices by itself.
    indices = args[1] if operation.overloadpacket in _INDEXING else ()
    for x in on_cpu:
        is_written = operation._schema.is_mutable and x is args[0]
        if is_written or (x.ndim and not any(x is index for index in indices)):
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but {operation} got a "
                f"CPU tensor of shape {list(x.shape)}."
            )
    if indices:
        return any(x.is_cpu or x.dtype == torch.bool for x in indices if x is not None)
    return not _READING.isdisjoint(operation.tags)


def _copy_from(source, target, non_blocking=False):
    return _compute(aten.copy_.default, target, source, non_blocking)


def install():
    """Register the device under `NAME`."""
    module = SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: True,
        device_count=lambda: 1,
        current_device=lambda: 0,
        get_amp_supported_dtype=lambda: [torch.bfloat16, torch.float16],
        # Its random numbers are the CPU's.
        _is_in_bad_fork=lambda: False,
        manual_seed_all=lambda seed: None,
        get_rng_state=lambda device: torch.get_rng_state(),
        set_rng_state=lambda state, device: torch.set_rng_state(state),
    )
    backend_registration._setup_privateuseone_for_python_backend(NAME, module)
    # These have no tensor of ours among their arguments, or bypass its dispatch.
    library = torch.library.Library("aten", "IMPL")
    for operation in _FACTORIES:
        library.impl(operation, partial(_compute, operation), "PrivateUse1")
    library.impl("_copy_from", _copy_from, "PrivateUse1")
    _libraries.append(library)
    # As on a GPU, a parameter that is moved stays the same object, and so stays tied.
    torch.__future__.set_swap_module_params_on_conversion(True)
    torch.autograd.set_multithreading_enabled(False)
