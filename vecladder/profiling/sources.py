"""The code that does a rung's work: its own function, then its helpers, and no library's."""

import inspect
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from types import FunctionType
from typing import Any

from vecladder.load.call_graph import call_graph, is_own, names_in
from vecladder.load.ladder import Function, Ladder, plain_function
from vecladder.results.model import Source

MOST_FUNCTIONS = 80
MOST_CHARACTERS = 100_000


@dataclass(frozen=True)
class Written:
    function: FunctionType
    source: Source
    compiled: bool
    """Numba runs it, so no profiler sees its lines."""


def code_of(ladder: Ladder, name: str) -> list[Written]:
    """Nothing for a rung that is a library's function, or whose source is nowhere."""
    call, found, room = ladder.rungs[name].call, list[Written](), MOST_CHARACTERS
    for function, compiled in _reached(call, home=_package(plain_function(ladder.setup))).items():
        source = _source(function)
        if source and len(source.text) <= room and len(found) < MOST_FUNCTIONS:
            room -= len(source.text)
            found.append(Written(function, source, compiled))
        elif not found:
            break
    return found


def sources(code: list[Written]) -> list[Source]:
    """Each text once: a function that another makes is already in the other's text."""
    shown: list[Source] = []
    for each in code:
        if not any(_holds(other, each.source) for other in shown):
            shown.append(each.source)
    return shown


def _holds(outer: Source, inner: Source) -> bool:
    lines = range(outer.first_line, outer.first_line + outer.text.count("\n"))
    return outer.file == inner.file and inner.first_line in lines


def _reached(call: Function, home: str) -> dict[FunctionType, bool]:
    """With whether each is compiled. Of a class, the methods that the code mentions."""
    found: dict[FunctionType, bool] = {}
    classes = {type(getattr(plain_function(call), "__self__", call)): None}
    names, pending = {"__init__", "__post_init__", "__call__"}, [call]
    seen: set[int] = set()
    while pending:
        seen.add(id(start := pending.pop(0)))
        graph = call_graph(start)
        compiled = [plain_function(wrapper) for wrapper in graph.compiled]
        # Installed ladders are no library, though they lie among the libraries.
        for function in (f for f in graph.functions if is_own(f) or _package(f) == home):
            found.setdefault(function, function in compiled)
            mentioned = names_in(function.__code__)
            names.update(mentioned)
            values = map(function.__globals__.get, mentioned)
            classes |= {v if inspect.isclass(v) else type(v): None for v in values}
        if not pending:
            methods = (m for kind in classes for m in _methods(kind, names, home))
            pending = [method for method in methods if id(method) not in seen]
    return found


def _methods(kind: type, names: set[str], home: str) -> Iterator[Any]:
    for base in kind.__mro__:
        for name, value in vars(base).items():
            method = getattr(value, "fget", value) if name in names else None
            plain = plain_function(method)
            if inspect.isfunction(plain) and (is_own(plain) or _package(plain) == home):
                yield method


def _package(function: Any) -> str:
    return str(getattr(function, "__module__", "")).partition(".")[0]


def _source(function: FunctionType) -> Source | None:
    with suppress(OSError):  # typed at a prompt, or generated
        lines, first = inspect.getsourcelines(function.__code__)
        text = textwrap.dedent("".join(lines)).rstrip() + "\n"
        return Source(
            function.__qualname__.rpartition("<locals>.")[2], _file(function), first, text
        )
    return None


def _file(function: FunctionType) -> str:
    """From its package down, or the number of its notebook cell."""
    file = function.__code__.co_filename
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if cell := shell and shell.compile.format_code_name(file):
        return " ".join(cell)
    package = function.__globals__.get("__package__")
    depth = 1 + (len(package.split(".")) if package else 0)
    return "/".join(PurePath(file).parts[-depth:])
