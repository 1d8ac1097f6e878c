"""The Python calls beneath each line of a rung. They reveal a loop that the line does not show."""

import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

import numpy as np

from vecladder.containers import computed
from vecladder.load.call_graph import codes_in
from vecladder.load.ladder import Arguments, Function
from vecladder.profiling.expressions import LONGEST_WATCH, ArrayInfo, WatchTimedOut, array_info
from vecladder.profiling.sources import Place, UserFunction

_RETURNS_SEARCHED = 3


@dataclass
class WatchedCalls:
    counts: Counter[tuple[Place, CodeType]] = field(default_factory=Counter)
    """How often each function was called, under the user's line that led to the call."""
    boxed: dict[Place, ArrayInfo] = field(default_factory=dict)
    """The largest array of Python numbers that a library held for that line."""
    in_builtins: dict[tuple[Place, str], float] = field(default_factory=lambda: defaultdict(float))
    """Seconds in Python's own functions, such as `sum`, which walk an array without a call."""
    own: set[CodeType] = field(default_factory=set)
    """The functions that are the user's."""
    complete: bool = False
    """False if the call was given up before it returned."""


def watch_calls(call: Function, arguments: Arguments, code: list[UserFunction]) -> WatchedCalls:
    files = {inner: each.source.file for each in code for inner in codes_in(each.function.__code__)}
    own = {id(inner): file for inner, file in files.items()}  # hashing code is slow
    calls, returns = WatchedCalls(own=set(files)), Counter[int]()
    started: dict[tuple[Place, str], float] = {}
    deadline = time.perf_counter() + LONGEST_WATCH

    def place(frame: FrameType | None) -> Place | None:
        while frame and id(frame.f_code) not in own:
            frame = frame.f_back
        return frame and (own[id(frame.f_code)], frame.f_lineno)

    def note(frame: FrameType, event: str, builtin: Any) -> None:
        if event.endswith("call") and time.perf_counter() > deadline:
            raise WatchTimedOut
        if event.startswith("c_"):
            if builtin.__module__ == "builtins" and id(frame.f_code) in own:
                key = (own[id(frame.f_code)], frame.f_lineno), builtin.__name__
                if event == "c_call":
                    started[key] = time.perf_counter()
                elif key in started:
                    calls.in_builtins[key] += time.perf_counter() - started.pop(key)
        elif event == "call" and (at := place(frame.f_back)):
            calls.counts[at, frame.f_code] += 1
        elif event == "return" and id(frame.f_code) not in own:
            # An object array that a library makes is only ever seen among its local variables.
            returns[id(frame.f_code)] += 1
            if returns[id(frame.f_code)] <= _RETURNS_SEARCHED and (at := place(frame)):
                for local in frame.f_locals.values():
                    value = array_info(local) if type(local) is np.ndarray else None
                    if value and value.boxed and value.size >= calls.boxed.get(at, value).size:
                        calls.boxed[at] = value

    before = sys.getprofile()
    sys.setprofile(note)
    try:
        with suppress(WatchTimedOut):
            computed(call(*arguments))
            calls.complete = True
    finally:
        sys.setprofile(before)
    return calls
