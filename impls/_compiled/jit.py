"""The one place that compiles the tuned code, keeps it on disk and gives it threads.

    @threaded
    def _total(part: int, parts: int, x: Doubles, count: int) -> float:
        start, stop = span(count, part, parts)
        ...

    total = _total(parts_for(len(x), 10_000), x, len(x))

A function is compiled once, on its first call, for the types of its annotations. An array reaches
it as a pointer. Arithmetic is done exactly as written: there is no `fastmath`.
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
from llvmlite import binding
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from impls._compiled.cache import CACHE
from impls._compiled.launch import launcher

Compiled = Callable[..., Any]

_OWN_IMPORT = re.compile(r"^from (impls[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ROOT = Path(__file__).parents[2]
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_NO_POOL = (0, 0)

inline = register_jitable(forceinline=True, error_model="numpy")
"""For a helper of compiled code, which melts into its callers."""


def routine(function: Compiled, *leading: Any) -> int:
    """Compile `function`, which returns a float, and give its address for `pointers.call`.

    `leading` replaces the annotated types of its first parameters. Code that is reached by address
    is compiled only once it is needed, and not again in each of its callers.
    """
    parameters = [*leading, *_parameters(function)[len(leading) :]]
    with _compiling():
        compiler = numba.cfunc(types.float64(*parameters), cache=CACHE, error_model="numpy")
        _routines.append(compiler(_named(function, function, leading)))
    return _routines[-1].address


def serial(function: Compiled) -> Compiled:
    """Make `function` callable from Python."""
    compiled = cache(lambda: _with_launcher(function, in_parts=False))

    def call(*arguments: Any) -> float:
        launch, address = compiled()
        return launch(address, 1, *_NO_POOL, arguments)

    return call


def threaded(function: Compiled) -> Compiled:
    """Make `function(part, parts, ...)` callable as `(parts, ...)`: all parts, their results added.

    One part runs in the calling thread. So does a call that finds the threads taken, or a forked
    child: Numba's threading layers abort the process there. The result is the same either way.
    """
    compiled = cache(lambda: _with_launcher(function, in_parts=True))

    def call(parts: int, *arguments: Any) -> float:
        launch, address = compiled()
        if parts == 1 or not _threads_free.acquire(blocking=False):
            return launch(address, parts, *_NO_POOL, arguments)
        try:
            return launch(address, parts, *_pool(), arguments)
        finally:
            _threads_free.release()

    return call


def parts_for(work: int, worth_a_thread: int) -> int:
    """How many parts to split `work` into: each gets at least `worth_a_thread` of it."""
    if work < 2 * worth_a_thread:
        return 1
    return min(numba.get_num_threads(), work // worth_a_thread)


@inline
def span(count: int, part: int, parts: int) -> tuple[int, int]:
    """The start and stop of one of `parts` near-equal shares of range(count)."""
    return count * part // parts, count * (part + 1) // parts


def _parameters(function: Compiled) -> list[Any]:
    return [
        _numba_type(hint) for name, hint in function.__annotations__.items() if name != "return"
    ]


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "_fields"):
        return types.NamedUniTuple(types.int64, len(hint._fields), hint)
    return _SCALARS[hint] if hint in _SCALARS else hint.__metadata__[0]


def _with_launcher(function: Compiled, in_parts: bool) -> tuple[Compiled, int]:
    launch = launcher(_parameters(function)[2 * in_parts :], in_parts)
    with _compiling():
        return numba.njit(_named(launch, function), nogil=True, cache=CACHE), routine(function)


@contextmanager
def _compiling() -> Iterator[None]:
    """Vector instructions have no form in Python, so NUMBA_DISABLE_JIT cannot apply to them."""
    with global_compiler_lock:
        asked, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = asked


def _named(function: Any, after: Any, variant: Any = ()) -> Compiled:
    """A copy with a name of its own. Numba's cache sees that, but not a callee in another file."""
    named = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    constants = [cell.cell_contents for cell in after.__closure__ or ()]
    processor = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    origin = f"{_fingerprint(Path(after.__code__.co_filename))} {constants} {variant} {processor}"
    digest = hashlib.sha256(origin.encode()).hexdigest()[:10]
    named.__qualname__ = f"{after.__name__}_{function.__name__}_{digest}"
    return named


@cache
def _fingerprint(file: Path) -> str:
    """A digest of a file and of every `impls` module that it imports, directly or not."""
    source = file.read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode())
    for origin, names in _OWN_IMPORT.findall(source):
        base = _ROOT.joinpath(*origin.split("."))
        for module in (base, *(base / name for name in re.findall(r"\w+", names))):
            if module.with_suffix(".py").is_file():
                digest.update(_fingerprint(module.with_suffix(".py")).encode())
    return digest.hexdigest()


@cache
def _pool() -> tuple[int, int]:
    numba.get_num_threads()  # starts the threading layer, which defines these two
    loop, count = map(binding.address_of_symbol, ("numba_parallel_for", "get_num_threads"))
    return loop, count


_routines: list[Any] = []  # an address lasts as long as its owner
_threads_free = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _threads_free.acquire(blocking=False))
