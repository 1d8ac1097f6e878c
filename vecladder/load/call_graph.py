"""The user's own code and global data that a function can reach, found without running it."""

import dis
import functools
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType, ModuleType
from typing import Any

from vecladder.errors import LIBRARY_FOLDERS
from vecladder.load.ladder import plain_function

_LONGEST_TABLE = 100


@dataclass
class CallGraph:
    """A function, and all of the user's code and data that it mentions, at any depth."""

    functions: list[FunctionType] = field(default_factory=list)
    """As they were written, the one asked about first."""
    compiled: list[Any] = field(default_factory=list)
    """Numba's wrappers of some of them."""
    data: dict[str, tuple[dict[str, Any], str]] = field(default_factory=dict)
    """For each global that is neither a function nor a module, its namespace and its key."""
    enclosed: list[Any] = field(default_factory=list)
    """The data of its closures."""

    @property
    def has_state(self) -> bool:
        """Whether it could read something that another call has left behind."""
        values = [*self.enclosed, *(namespace[key] for namespace, key in self.data.values())]
        return not self.functions or not all(isinstance(v, int | float | str) for v in values)

    @property
    def names(self) -> set[str]:
        """Every global and attribute that the functions mention."""
        return {name for function in self.functions for name in names_in(function.__code__)}


def call_graph(function: Any) -> CallGraph:
    """Follows globals, closures and modules, but not into a library other than its own."""
    graph, seen = CallGraph(), set()
    home = package_of(plain_function(function))

    def follow(value: Any) -> None:
        if id(value) in seen:
            return
        seen.add(id(value))
        if isinstance(value, functools.partial):
            for part in (value.func, *filter(callable, (*value.args, *value.keywords.values()))):
                follow(part)
            return
        plain = plain_function(value)
        plain = getattr(plain, "__func__", plain)
        if not isinstance(plain, FunctionType) or not is_own(plain, home):
            return
        if is_compiled(value):
            graph.compiled.append(value)
        if plain not in graph.functions:
            graph.functions.append(plain)
            for name, namespace, used in _mentioned(plain):
                for each in functions_in(used):
                    follow(each)
                if callable(used) or isinstance(used, ModuleType):
                    continue
                if namespace is None:
                    graph.enclosed.append(used)
                else:
                    graph.data[name] = namespace, name.rpartition(".")[2]

    follow(function)
    return graph


def functions_in(value: Any) -> list[Any]:
    """The value if it is a function, or the functions in a short list, tuple or dict."""
    if type(value) in (dict, list, tuple) and len(value) <= _LONGEST_TABLE:
        return list(filter(callable, value.values() if isinstance(value, dict) else value))
    return [value] if callable(value) else []


def is_own(value: FunctionType | ModuleType, home: str | None = None) -> bool:
    """Whether it is the user's, as against a library's. The package `home` counts as the user's."""
    code = getattr(value, "__code__", None)
    file = code.co_filename if code else getattr(value, "__file__", None)
    is_outside_libraries = bool(file) and not str(file).startswith((*LIBRARY_FOLDERS, "<frozen "))
    return is_outside_libraries or package_of(value) == home


def is_compiled(value: Any) -> bool:
    return "numba" in sys.modules and type(value).__module__.startswith("numba.")


def has_compiled_while(function: Any) -> bool:
    """Whether it may loop for ever where nothing in this process can stop it."""
    return any(map(_has_while, map(plain_function, call_graph(function).compiled)))


@functools.lru_cache(maxsize=256)
def _has_while(function: FunctionType) -> bool:
    try:
        return bool(re.search(r"^\s*while\b", inspect.getsource(function), re.MULTILINE))
    except OSError:
        return True


def uses_threads(function: Any) -> bool:
    graph = call_graph(function)
    return any(
        getattr(each, "targetoptions", {}).get("parallel") for each in graph.compiled
    ) or any(re.search("Thread|Pool|Parallel", name) for name in graph.names)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of its inner functions, lambdas and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def names_in(code: CodeType) -> list[str]:
    return list(dict.fromkeys(name for inner in codes_in(code) for name in inner.co_names))


@functools.lru_cache(maxsize=1024)
def _globals_in(code: CodeType) -> list[str]:
    instructions = (each for inner in codes_in(code) for each in dis.get_instructions(inner))
    return list(dict.fromkeys(each.argval for each in instructions if "_GLOBAL" in each.opname))


def _mentioned(function: FunctionType) -> Iterator[tuple[str, dict[str, Any] | None, Any]]:
    """(a name, the module namespace that holds it if any, its value)."""
    names, home = names_in(function.__code__), package_of(function)
    for name in filter(function.__globals__.__contains__, _globals_in(function.__code__)):
        value = function.__globals__[name]
        yield name, function.__globals__, value
        if isinstance(value, ModuleType) and is_own(value, home):
            for attribute in filter(vars(value).__contains__, names):
                yield f"{name}.{attribute}", vars(value), vars(value)[attribute]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            yield name, None, cell.cell_contents


def package_of(value: Any) -> str:
    name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return str(name).partition(".")[0]
