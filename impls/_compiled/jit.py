"""The one place that compiles the tuned code, keeps it on disk and gives it threads.

    @threaded
    def _total(part: int, parts: int, x: Doubles, count: int) -> float:
        start, stop = span(count, part, parts)
        ...

    total = _total(parts_for(len(x), 10_000), x, len(x))

A function is compiled once, on its first call, for the types in its annotations: int, float, bool,
a pointer such as `Doubles`, or a NamedTuple of those. Python passes an array for a pointer, and a
plain tuple for a NamedTuple, because that is quicker to make. The function returns a float.

Arithmetic is done exactly as written: there is no `fastmath`.
"""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from impls._compiled.cache import CACHE
from impls._compiled.launch import NO_POOL, launcher, thread_pool

Compiled = Callable[..., Any]

_OWN_IMPORT = re.compile(r"^from (impls[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ROOT = Path(__file__).parents[2]
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
# Numba falls back to this threading layer where it finds neither TBB nor OpenMP. Its threads sleep
# between calls, so a call costs tens of microseconds in place of one or two.
_WORKQUEUE_FACTOR = 20

_kept_alive: list[Any] = []  # machine code is freed with the object that compiled it
_pool_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a forked child takes the lock for good
    os.register_at_fork(after_in_child=lambda: _pool_lock.acquire(blocking=False))

inline = register_jitable(forceinline=True, error_model="numpy")
"""Marks a helper of compiled code. Its body is copied into each caller."""


def serial(function: Compiled) -> Compiled:
    """Compile `function` to run in the calling thread."""
    compiled = cache(lambda: _compile_with_launcher(function, in_parts=False))

    def call(*arguments: Any) -> float:
        launch, address = compiled()
        return launch(address, 1, NO_POOL, arguments)

    return call


def threaded(function: Compiled) -> Compiled:
    """Compile `function(part, parts, ...)`, to be called as `function(parts, ...)`.

    The call runs every part on Numba's threads, and returns the sum of their results. Some of
    Numba's threading layers abort the process if two threads use them at once, or after a fork. In
    those cases the calling thread runs all the parts itself, with the same result.
    """
    compiled = cache(lambda: _compile_with_launcher(function, in_parts=True))

    def call(parts: int, *arguments: Any) -> float:
        launch, address = compiled()
        if parts == 1 or not _pool_lock.acquire(blocking=False):
            return launch(address, parts, NO_POOL, arguments)
        try:
            return launch(address, parts, thread_pool(), arguments)
        finally:
            _pool_lock.release()

    return call


def parts_for(work: int, least_per_part: int) -> int:
    """Choose the number of parts: one for each thread, unless the parts would be too small."""
    if work < 2 * least_per_part:
        return 1
    threads = numba.get_num_threads()
    if numba.threading_layer() == "workqueue":
        least_per_part *= _WORKQUEUE_FACTOR
    return min(threads, work // least_per_part) or 1


@inline
def span(count: int, part: int, parts: int) -> tuple[int, int]:
    """Return the start and stop of one of `parts` nearly equal pieces of range(count)."""
    return count * part // parts, count * (part + 1) // parts


def compile_to_address(function: Compiled, *first_types: Any) -> int:
    """Compile `function`, and return the address at which `pointers.call_address` can run it.

    `first_types` replace the annotations of its first parameters. Unlike an `inline` helper, such a
    function is compiled only if it is needed, and not again for each of its callers.
    """
    parameters = [*first_types, *_annotated_types(function)[len(first_types) :]]
    with _compiling():
        compiler = numba.cfunc(types.float64(*parameters), cache=CACHE, error_model="numpy")
        _kept_alive.append(compiled := compiler(_with_cache_name(function, function, first_types)))
    return compiled.address


def _compile_with_launcher(function: Compiled, in_parts: bool) -> tuple[Compiled, int]:
    launch = launcher(_annotated_types(function)[2 if in_parts else 0 :], in_parts)
    with _compiling():
        launch = numba.njit(_with_cache_name(launch, function), nogil=True, cache=CACHE)
    return launch, compile_to_address(function)


def _annotated_types(owner: Any) -> list[Any]:
    """Return Numba's types for the parameters of a function, or the fields of a NamedTuple."""
    return [_numba_type(hint) for name, hint in owner.__annotations__.items() if name != "return"]


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(_annotated_types(hint), hint)
    return _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]


@contextmanager
def _compiling() -> Iterator[None]:
    """Suspend NUMBA_DISABLE_JIT: vector instructions have no form in Python."""
    with global_compiler_lock:
        asked, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = asked


def _with_cache_name(function: Any, owner: Any, variant: Any = ()) -> Compiled:
    """Copy `function` under a name that changes with all that `owner` is compiled from.

    Numba's cache notices an edit only in the function's own file, but it files code by name.
    """
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    constants = [cell.cell_contents for cell in owner.__closure__ or ()]
    processor = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    origin = f"{_fingerprint(Path(owner.__code__.co_filename))} {constants} {variant} {processor}"
    digest = hashlib.sha256(origin.encode()).hexdigest()[:10]
    copy.__qualname__ = f"{owner.__name__}_{function.__name__}_{digest}"
    return copy


@cache
def _fingerprint(file: Path) -> str:
    """Return a digest of a file and of every `impls` module that it imports, directly or not."""
    source = file.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for origin, names in _OWN_IMPORT.findall(source):
        base = _ROOT.joinpath(*origin.split("."))
        for module in (base, *(base / name for name in re.findall(r"\w+", names))):
            if module.with_suffix(".py").is_file():
                digest.update(_fingerprint(module.with_suffix(".py")).encode())
    return digest.hexdigest()
