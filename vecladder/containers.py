"""Walking nested values: finishing their lazy work, copying them, changing the arrays in them."""

import copy
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from vecladder.container_types import ITERATOR, OBJECT, OPAQUE, Parts, container

_ITEMS_SEARCHED = 16


def is_lazy(value: Any, depth: int = 4) -> bool:
    """Whether work is left to do in it, or in its first few parts."""
    kind = container(value)
    if kind.compute:
        return kind.is_pending(value)
    if not depth or kind.columns or kind.labels:
        return False
    parts = first_items(kind.parts(value) if kind is OBJECT else value)
    return any(is_lazy(part, depth - 1) for part in parts)


def first_items(value: Any) -> Iterable[Any]:
    """Of a list, tuple or dict, without a pass over a long one. Any other value has none."""
    if not isinstance(value, list | tuple | dict):
        return ()
    return islice(value.values() if isinstance(value, dict) else value, _ITEMS_SEARCHED)


def computed(value: Any) -> Any:
    """`value` with its lazy work done."""
    if not is_lazy(value):
        return value
    kind = container(value)
    if kind.compute:
        done = kind.compute(value)
        return computed(done) if isinstance(done, list | dict) else done
    return kind.rebuild(value, {key: computed(part) for key, part in kind.parts(value).items()})


def map_arrays(
    value: Any, change: Callable[[np.ndarray], np.ndarray], within: tuple[int, ...] = ()
) -> Any:
    """`value` with `change` applied to each array in it. Whatever it returns as it is, is kept.

    A list of numbers counts as an array, a list of records as one for each field, and a float as
    one of no dimensions. `change` must not write to what it gets.
    """
    if isinstance(value, np.ndarray):
        if not value.dtype.names:
            return change(value)
        fields = {name: map_arrays(value[name], change) for name in value.dtype.names}
        return _with_fields(value, fields)
    if isinstance(value, float | complex | np.inexact):
        changed = change(array := np.array(value))
        return value if changed is array else type(value)(changed[()])
    if (numbers := _list_as_array(value)) is not None:
        changed = change(numbers)
        return value if changed is numbers else changed.tolist()
    kind = container(value)
    if kind is OPAQUE or id(value) in within:
        return value
    if columns := _records_as_columns(value):
        changed_columns = map_arrays(columns, change, (*within, id(value)))
        if changed_columns is columns:
            return value
        rows = zip(*changed_columns.values(), strict=False)
        return [
            container(value[0]).rebuild(value[0], dict(zip(columns, row, strict=True)))
            for row in rows
        ]
    parts = kind.parts(value)
    walked = {key: map_arrays(part, change, (*within, id(value))) for key, part in parts.items()}
    same = all(walked[key] is part for key, part in parts.items())
    return value if same else kind.rebuild(value, walked)


def deep_copy(value: Any, memo: dict[int, Any]) -> Any:
    """A deep copy, which shares only such parts as cannot be copied: a lock, say."""
    try:
        return copy.deepcopy(value, dict(memo))
    except Exception:
        kind = container(value)
    if kind is ITERATOR:
        raise ValueError(f"a {type(value).__name__} can be used only once: give a list")
    if not (parts := kind.parts(value)):
        return value
    memo[id(value)] = value  # against a cycle
    return kind.rebuild(value, {key: deep_copy(part, memo) for key, part in parts.items()})


def arrays_in(value: Any) -> list[np.ndarray]:
    """Those that `map_arrays` visits, in its order."""
    found: list[np.ndarray] = []

    def note(array: np.ndarray) -> np.ndarray:
        found.append(array)
        return array

    map_arrays(value, note)
    return found


def _with_fields(array: np.ndarray, fields: Parts) -> np.ndarray:
    if all(np.may_share_memory(field, array) for field in fields.values()):
        return array
    shape = next(iter(fields.values())).shape[: array.ndim]
    types = [(name, field.dtype, field.shape[array.ndim :]) for name, field in fields.items()]
    rebuilt = np.empty(shape, types).view(type(array))
    for name, field in fields.items():
        rebuilt[name] = field
    return rebuilt


def _list_as_array(value: Any) -> np.ndarray | None:
    """A list of floats or of ints, or of equally long such lists."""
    if type(value) is not list or not value:
        return None
    kinds = set(map(type, value))
    if kinds == {list} and len(set(map(len, value))) == 1:
        kinds = {type(item) for row in value for item in row}
    if kinds == {str}:
        return np.array(value, object)
    return np.array(value) if kinds in ({float}, {int}, {bool}, {np.float64}) else None


def _records_as_columns(value: Any) -> dict[Any, list[Any]]:
    """A list of tuples, dicts or objects that all have the same fields, each a number or text."""
    if type(value) is not list or len(set(map(type, value))) != 1 or type(value[0]) is list:
        return {}
    if (kind := container(value[0])) is not OBJECT and not isinstance(value[0], tuple | dict):
        return {}
    records = [kind.parts(record) for record in value]
    if any(record.keys() != records[0].keys() for record in records):
        return {}
    columns = {key: [record[key] for record in records] for key in records[0]}
    plain = all(
        np.isscalar(column[0]) and _list_as_array(column) is not None for column in columns.values()
    )
    return columns if plain else {}
