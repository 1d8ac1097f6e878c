"""Noticing that a call has changed a global which the rungs read."""

from typing import Any

import numpy as np

from vecladder.check.outputs import argument_tree, digest
from vecladder.load.call_graph import call_graph
from vecladder.load.ladder import Function

_LOOKED_AT = 10_000


class GlobalData:
    """The globals that a function reads, as they are now."""

    def __init__(self, function: Function) -> None:
        self._places = call_graph(function).data
        self._marks = self._look()

    def changed(self) -> list[str]:
        """Since it was last asked."""
        before, self._marks = self._marks, self._look()
        return [name for name, mark in self._marks.items() if mark != before[name]]

    def _look(self) -> dict[str, Any]:
        return {name: _mark(space.get(key)) for name, (space, key) in self._places.items()}


def _mark(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.flat[:: value.size // _LOOKED_AT | 1]
    elif isinstance(value, list | dict | set) and len(value) > _LOOKED_AT / 100:
        parts = value.values() if isinstance(value, dict) else value
        return len(value), hash(tuple(map(id, parts))) if len(value) <= _LOOKED_AT else 0
    elif not isinstance(value, int | float | str | tuple | list | dict | set):
        return id(value)
    return digest(argument_tree(value))
