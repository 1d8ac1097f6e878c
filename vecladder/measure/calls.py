"""One call of a rung: its arguments, its time with any lazy work, and any compiling in it."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from vecladder.containers import computed
from vecladder.load.ladder import Arguments, Function, Rung
from vecladder.results.model import FirstCall

Announce = Callable[[str], None]
"""Is told whose code runs next, or "" for ours, so that a hang or a crash can be attributed."""
MakeArguments = Callable[[], Arguments]

SETUP = "setup()"
"""What is announced in place of a rung's name while arguments are made."""
_jax_compile_seconds: list[float] = []


@dataclass
class Call:
    result: Any = None
    seconds: float = 0.0
    kind: FirstCall = "plain"
    compile_seconds: float = 0.0
    float_errors: set[str] = field(default_factory=set)
    """What NumPy reported: "overflow", "underflow", "invalid value", "divide by zero"."""


def prepared_arguments(rung: Rung, arguments: Arguments) -> Arguments:
    """What the rung is called with. JAX makes arrays in the background, so this waits for them."""
    arguments = rung.prepared(arguments)
    if jax := sys.modules.get("jax"):
        jax.block_until_ready([each for each in arguments if not isinstance(each, list)])
    return arguments


def arguments_for(rung: Rung, make: MakeArguments, announce: Announce) -> Arguments:
    """Make and prepare the arguments of one call. Afterwards the rung is the one announced."""
    announce(SETUP)
    arguments = make()
    announce(rung.name)
    return prepared_arguments(rung, arguments)


def observed_call(function: Function, arguments: Arguments) -> Call:
    call = Call()
    with (
        _compilation_noted_in(call),
        np.errstate(all="call", call=lambda kind, _: call.float_errors.add(kind)),
    ):
        start = time.perf_counter()
        call.result = computed(function(*arguments))
        call.seconds = time.perf_counter() - start
    return call


@contextmanager
def prints_discarded() -> Iterator[None]:
    """A print in a function that is called thousands of times would flood a notebook."""
    with (
        Path(os.devnull).open("w", encoding="utf-8", errors="replace") as sink,
        redirect_stdout(sink),
    ):
        yield


@contextmanager
def _compilation_noted_in(call: Call) -> Iterator[None]:
    locked: list[float] = []
    compiled: list[float] = []
    with ExitStack() as timers:
        if "numba" in sys.modules:
            from numba.core.event import install_timer

            # Numba also takes the lock to load from its cache, but runs passes only to compile.
            timers.enter_context(install_timer("numba:compiler_lock", locked.append))
            timers.enter_context(install_timer("numba:run_pass", compiled.append))
        if "jax" in sys.modules:
            _listen_to_jax()
        _jax_compile_seconds.clear()
        yield
    call.compile_seconds = sum(locked) + sum(_jax_compile_seconds)
    if compiled or _jax_compile_seconds:
        call.kind = "compiled"
    elif locked:
        call.kind = "loaded a cache"


@cache
def _listen_to_jax() -> None:
    from jax import monitoring

    def note(event: str, seconds: float, **_: Any) -> None:
        if event.startswith("/jax/core/compile/"):
            _jax_compile_seconds.append(seconds)

    monitoring.register_event_duration_secs_listener(note)
