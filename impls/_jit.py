"""The one place that owns Numba's compile options, its cache and its threads."""

import hashlib
import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

Compiled = Callable[..., Any]

# fastmath=True would also assume that NaN and infinity never occur.
_ANY_ORDER = {"reassoc", "contract", "nsz"}
_OWN_IMPORT = re.compile(r"^from (impls[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_ROOT = Path(__file__).parent.parent


def jit(function: Compiled) -> Compiled:
    """Compile with sums free to be reordered, which is what lets a reduction use vectors."""
    return _compile(function, "jit", fastmath=_ANY_ORDER)


def strict(function: Compiled) -> Compiled:
    """Compile with the arithmetic exactly as written, for code that depends on its rounding."""
    return _compile(function, "strict", fastmath=False)


def inline(function: Compiled) -> Compiled:
    """Like `jit`, for a small helper that must melt into its caller's loop."""
    return _compile(function, "inline", fastmath=_ANY_ORDER, forceinline=True)


def threaded(function: Compiled) -> Compiled:
    """Compile `function(parts, ...)`, whose body is a `numba.prange(parts)` loop.

    One part runs in the calling thread, which saves the 10 µs that waking the others costs. So
    does a call that finds the threads taken, or a forked child: Numba's threading layers abort
    the process there. The parts are the same either way, and so is the result.
    """
    alone = jit(function)
    together = _compile(function, "threads", fastmath=_ANY_ORDER, parallel=True)

    def call(parts: int, *arguments: Any) -> Any:
        if parts == 1 or not _threads_free.acquire(blocking=False):
            return alone(parts, *arguments)
        try:
            return together(parts, *arguments)
        finally:
            _threads_free.release()

    return call


def parts_for(work: int, worth_a_thread: int) -> int:
    """How many parts to split `work` into: each gets at least `worth_a_thread` of it."""
    if work < 2 * worth_a_thread:
        return 1
    return min(numba.get_num_threads(), work // worth_a_thread)


def _compile(function: Any, variant: str, **options: Any) -> Compiled:
    # Numba's cache sees neither the options nor a callee in another file, but it does go by name.
    named = FunctionType(function.__code__, function.__globals__, argdefs=function.__defaults__)
    sources = _fingerprint(Path(function.__code__.co_filename))
    named.__qualname__ = f"{function.__qualname__}_{variant}_{sources}"
    compiled = numba.njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True, **options)(named)
    with suppress(RuntimeError):  # no writable folder: compile in every process
        compiled.enable_caching()
    return compiled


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
    return digest.hexdigest()[:10]


@inline
def span(count: int, part: int, parts: int) -> tuple[int, int]:
    """The start and stop of one of `parts` near-equal shares of range(count)."""
    part = numba.int64(part)  # prange counts unsigned, and unsigned with signed gives a float
    return count * part // parts, count * (part + 1) // parts


_threads_free = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _threads_free.acquire(blocking=False))
