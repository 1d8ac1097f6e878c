"""A ladder's own `full_numpy`, called on CuPy arrays."""

from types import ModuleType
from typing import Any

import numpy as np

from vecladder.errors import UsageError, one_line
from vecladder.load.ladder import Arguments, Function, Ladder, Rung

VECTORIZED = "full_numpy"
ON_DEVICE = "cuda"
WITH_TRANSFERS = "cuda_with_transfers"


def device_name() -> str:
    cupy = _cupy()
    try:
        name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"]
    except Exception as error:
        raise UsageError(f"--device cuda found no usable GPU ({one_line(error)})") from None
    return f"{name.decode()}, CuPy {cupy.__version__}"


def add_gpu_rungs(ladder: Ladder) -> None:
    """Two more rungs: one with its data already on the device, one that pays for both copies."""
    name = _vectorized_rung(ladder)
    if name is None:
        ladder.notes.append("not run on the GPU: every rewrite is compiled for the CPU")
        return
    cupy, function = _cupy(), ladder.rungs[name].call

    def to_device(arguments: Arguments) -> Arguments:
        moved = _moved(arguments, np.ndarray, cupy.asarray)
        cupy.cuda.Device().synchronize()
        return tuple(moved)

    def cuda(*arguments: Any) -> Any:
        """The same NumPy code on CuPy arrays that are already on the device."""
        result = function(*arguments)
        cupy.cuda.Device().synchronize()  # the call returns before the GPU has finished
        return result

    def cuda_with_transfers(*arguments: Any) -> Any:
        """The same, with the arguments copied to the device and the result copied back."""
        on_device = to_device(arguments)
        result = cuda(*on_device)
        if result is None:  # it works in place, so its arguments are the result
            for host, device in zip(arguments, on_device, strict=True):
                if isinstance(host, np.ndarray) and host.flags.writeable:
                    host[...] = device.get()
        return _moved(result, cupy.ndarray, cupy.asnumpy)

    if not {ON_DEVICE, WITH_TRANSFERS}.isdisjoint(ladder.rungs):
        raise UsageError(
            f"--device cuda needs the names {ON_DEVICE} and {WITH_TRANSFERS} for itself"
        )
    ladder.notes.append(f"the GPU rungs call {name}")
    for rung in (
        Rung(WITH_TRANSFERS, cuda_with_transfers, on_device=True),
        Rung(ON_DEVICE, cuda, to_device, on_device=True),
    ):
        ladder.rungs[rung.name] = rung
        if name in ladder.max_size:
            ladder.max_size[rung.name] = ladder.max_size[name]


def peak_device_bytes(function: Function, arguments: Arguments) -> int:
    """The most that one call holds of CuPy's memory pool at a time, beyond its arguments."""
    cupy = _cupy()
    held = [0]

    class Ledger(cupy.cuda.MemoryHook):  # type: ignore[name-defined]
        name = "vecladder"

        def malloc_postprocess(self, mem_size: int, **_: Any) -> None:
            held.append(held[-1] + mem_size)

        def free_postprocess(self, mem_size: int, **_: Any) -> None:
            held.append(held[-1] - mem_size)

    with Ledger():
        function(*arguments)
    return max(held)


def _vectorized_rung(ladder: Ladder) -> str | None:
    """`full_numpy`, or in a file with other names, the last rewrite that Numba does not compile."""
    if VECTORIZED in ladder.rungs:
        return VECTORIZED
    rewrites = list(ladder.rungs.values())[1:]
    plain = [r.name for r in rewrites if not (hasattr(r.call, "py_func") or "numba" in r.name)]
    return plain[-1] if plain else None


def _moved(value: Any, kind: type, move: Function) -> Any:
    if isinstance(value, kind):
        return move(value)
    if isinstance(value, dict):
        return {key: _moved(item, kind, move) for key, item in value.items()}
    if type(value) in (tuple, list):
        return type(value)(_moved(item, kind, move) for item in value)
    return value


def _cupy() -> ModuleType:
    try:
        import cupy
    except ImportError:
        raise UsageError(
            "--device cuda needs CuPy and an NVIDIA GPU: install vecladder's extra `cuda12` or "
            "`cuda13`, whichever matches your CUDA version"
        ) from None
    return cupy
