"""Copies of a rung whose Numba functions have other options, such as bounds checks.

The copies are never timed and never cached, and the rung itself stays as it is.
"""

import functools
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from vecladder.check.filled_memory import numba_versions
from vecladder.container_types import container
from vecladder.load.call_graph import call_graph, functions_in, is_compiled, is_own, names_in
from vecladder.load.ladder import Function


class Recompiler:
    """Copies a function, with every Numba function under it compiled anew with other options."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._compiled: dict[int, Any] = {}

    def copy_of(self, function: Function) -> Function:
        """Python code is copied on every call, so that it sees its globals as they are now."""
        self._made = dict(self._compiled)
        return self._copy(function, compiled=False)

    def _copy(self, value: Any, compiled: bool, names: tuple[str, ...] = ()) -> Any:
        """`compiled`: whether compiled code uses it. `names`: the attributes that may be read."""
        if id(value) in self._made:
            return self._made[id(value)]
        if compiled and (value is np.empty or value is np.empty_like):
            return numba_versions()["empty" if value is np.empty else "empty_like"]
        if isinstance(value, ModuleType) and (is_own(value) or (compiled and value is np)):
            shadow = ModuleType(value.__name__)
            vars(shadow).update(vars(value))
            for name in filter(vars(value).__contains__, names):
                setattr(shadow, name, self._copy(vars(value)[name], compiled))
            return shadow
        if isinstance(value, functools.partial):
            return functools.partial(
                self._copy(value.func, compiled), *value.args, **value.keywords
            )
        if not callable(value) and any(map(is_compiled, functions_in(value))):
            table = container(value)
            parts = {key: self._copy(part, compiled) for key, part in table.parts(value).items()}
            return table.rebuild(value, parts)
        if is_compiled(value) and hasattr(value, "py_func"):
            return self._function(value, value.py_func)
        if is_compiled(value) and hasattr(value, "gufunc_builder"):
            return self._gufunc(value)
        if isinstance(value, FunctionType) and not compiled and call_graph(value).compiled:
            return self._function(value, value)
        return value

    def _function(self, original: Any, source: FunctionType) -> Any:
        copy: Any = bare_copy(source)
        made, compiled = copy, original is not source
        if compiled:
            import numba

            options = {**original.targetoptions, "locals": original.locals, **self._options}
            made = self._compiled[id(original)] = numba.jit(**options)(copy)
        self._made[id(original)] = made  # before what it calls, which may call it back
        self._redirect(copy, source, compiled)
        return made

    def _gufunc(self, original: Any) -> Any:
        import numba

        builder = original.gufunc_builder
        copy = bare_copy(builder.py_func)
        self._redirect(copy, builder.py_func, compiled=True)
        types = [] if original.is_dynamic else [list(builder.nb_func.overloads)]
        options = {**builder.targetoptions, **self._options}
        options.pop("parallel", None)  # a gufunc has no such option
        made = numba.guvectorize(*types, builder.signature, **options)(copy)
        self._made[id(original)] = self._compiled[id(original)] = made
        return made

    def _redirect(self, copy: FunctionType, source: FunctionType, compiled: bool) -> None:
        """Point the copy's globals and closure at copies of what the source uses."""
        namespace, names = copy.__globals__, tuple(names_in(source.__code__))
        for name in filter(namespace.__contains__, names):
            namespace[name] = self._copy(namespace[name], compiled, names)
        for cell, old in zip(copy.__closure__ or (), source.__closure__ or (), strict=True):
            cell.cell_contents = self._copy(old.cell_contents, compiled, names)


def bare_copy(source: FunctionType) -> FunctionType:
    """With globals of its own, and an empty closure."""
    cells = tuple(CellType() for _ in source.__closure__ or ())
    copy = FunctionType(source.__code__, dict(source.__globals__), None, source.__defaults__, cells)
    copy.__kwdefaults__ = source.__kwdefaults__
    return copy
