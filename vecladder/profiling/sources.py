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

from vecladder.load.call_graph import call_graph, is_own, names_in, package_of
from vecladder.load.ladder import Function, Ladder, plain_function
from vecladder.results.model import Source

Place = tuple[str, int]
"""A file and a line."""

MOST_FUNCTIONS = 80
MOST_CHARACTERS = 100_000


@dataclass(frozen=True)
class UserFunction:
    """A function of the user's that a rung runs."""

    function: FunctionType
    source: Source
    compiled: bool
    """Numba runs it, so no profiler sees its lines."""


def code_of(ladder: Ladder, name: str) -> list[UserFunction]:
    """The rung, then its helpers. Empty for a library's function, or one without a source."""
    call, found, room = ladder.rungs[name].call, list[UserFunction](), MOST_CHARACTERS
    for function, compiled in _reached(call, home=package_of(plain_function(ladder.setup))).items():
        source = _source(function)
        if source and len(source.text) <= room and len(found) < MOST_FUNCTIONS:
            room -= len(source.text)
            found.append(UserFunction(function, source, compiled))
        elif not found:
            break
    return found


def sources(code: list[UserFunction]) -> list[Source]:
    """Without inner functions, whose text is already part of the outer one's."""
    shown: list[Source] = []
    for each in code:
        start = each.source.file, each.source.first_line
        if not any(start in places_in(other) for other in shown):
            shown.append(each.source)
    return shown


def places_in(source: Source) -> list[Place]:
    return [(source.file, source.first_line + i) for i in range(source.text.count("\n"))]


def _reached(call: Function, home: str) -> dict[FunctionType, bool]:
    """Each function that it may run, and whether that is compiled. A method counts if the code
    mentions both its class, or an instance, and its name."""
    found: dict[FunctionType, bool] = {}
    classes = {type(getattr(plain_function(call), "__self__", call)): None}
    names, pending = {"__init__", "__post_init__", "__call__"}, [call]
    seen: set[int] = set()
    while pending:
        seen.add(id(start := pending.pop(0)))
        graph = call_graph(start)
        compiled = [plain_function(wrapper) for wrapper in graph.compiled]
        # The ladder's own package counts as the user's even where it is installed.
        for function in (f for f in graph.functions if is_own(f, home)):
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
            if inspect.isfunction(plain) and is_own(plain, home):
                yield method


def _source(function: FunctionType) -> Source | None:
    with suppress(OSError):  # typed at a prompt, or generated
        lines, first = inspect.getsourcelines(function.__code__)
        text = textwrap.dedent("".join(lines)).rstrip() + "\n"
        return Source(
            function.__qualname__.rpartition("<locals>.")[2], _file(function), first, text
        )
    return None


def _file(function: FunctionType) -> str:
    """Its path within its package, or the name of its notebook cell."""
    file = function.__code__.co_filename
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if cell := shell and shell.compile.format_code_name(file):
        return " ".join(cell)
    package = function.__globals__.get("__package__")
    depth = 1 + (len(package.split(".")) if package else 0)
    return "/".join(PurePath(file).parts[-depth:])
