"""Whatever a function returns, as a tree with arrays for leaves."""

import enum
import inspect
import numbers
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np

from vecladder.container_types import VALUES, container, fields_of
from vecladder.containers import computed
from vecladder.load.call_graph import is_own

_FEW = 16  # more items than this are data, to be packed into one array; fewer are a record
_EXACT_IN_A_FLOAT = 2**53
_NUMBER = (int, float, complex, np.number, np.bool_)
_FLOATS_AND_LITERALS = ({int, float}, {int, np.float64})  # such as [0.25, 0.5, 1]


@dataclass
class Leaf:
    """An array, with whatever names its elements. A scalar is an array of no dimensions."""

    values: np.ndarray
    labels: list[Any] | None = None
    """A pandas index, or the keys of a dict of numbers."""
    any_order: bool = False
    """Whether the order of its labels means nothing, as in a dict."""
    axes: dict[Any, np.ndarray | None] | None = None
    """The names of its dimensions, each with its coordinates if it has any; then other ones."""
    missing: np.ndarray | None = None
    """Which of its NaNs stand for no value, if it was read from a type that tells the two apart."""

    def place(self, flat_index: int) -> str:
        if self.labels is not None:
            return f"[{self.labels[flat_index]!r}]"
        return _subscript(flat_index, self.values.shape)


@dataclass
class Sparse(Leaf):
    """The stored values, then a 0 that stands for all the others."""

    shape: tuple[int, ...] = ()
    positions: Any = None

    def place(self, flat_index: int) -> str:
        if flat_index == len(self.positions):
            return "[an entry that the reference leaves empty]"
        return _subscript(self.positions[flat_index], self.shape)


class Columns(dict[Any, "Node"]):
    """The columns of a DataFrame."""


class Fields(dict[Any, "Node"]):
    """What an object stores."""

    class_with_properties = ""
    """Its class's name, if that computes further values, which are not read."""


@dataclass(frozen=True)
class Opaque:
    """Something with no value to compare, such as a function."""

    type_name: str


Node: TypeAlias = Leaf | dict[Any, "Node"] | list["Node"]


def result_tree(result: Any) -> Node:
    """Arrays are copied, since the next rung may write to the same buffer."""
    return _Reader(is_result=True).read(result)


def argument_tree(argument: Any) -> Node:
    """Nothing is copied, and an iterator is left for the rung to use."""
    return _Reader(is_result=False).read(argument)


def leaves(node: Node) -> Iterator[Leaf]:
    if isinstance(node, Leaf):
        yield node
    else:
        for child in node.values() if isinstance(node, dict) else node:
            yield from leaves(child)


def classes_with_properties(node: Node) -> set[str]:
    if isinstance(node, Leaf):
        return set()
    own = {node.class_with_properties} - {""} if isinstance(node, Fields) else set()
    children = node.values() if isinstance(node, dict) else node
    return own.union(*map(classes_with_properties, children))


def digest(node: Node) -> int:
    """The same for the same bits, in any process."""
    total = 0
    for leaf in leaves(node):
        plain = leaf.values.dtype.kind in "biufc"
        content = leaf.values if plain else np.array(repr(leaf.values.tolist()))
        total = zlib.crc32(np.ascontiguousarray(content).reshape(-1).view(np.uint8).data, total)
    return total


def sparse_leaf(matrix: Any) -> Sparse:
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    positions = np.ravel_multi_index(entries.coords, entries.shape)
    order = np.argsort(positions)
    values = np.append(entries.data[order], entries.dtype.type(0))
    return Sparse(values, shape=entries.shape, positions=positions[order])


class _Reader:
    """Builds the tree of one value."""

    def __init__(self, is_result: bool) -> None:
        self._is_result = is_result
        self._open: set[int] = set()

    def read(self, value: Any) -> Node:
        if isinstance(value, _NUMBER):
            return Leaf(np.array(value))
        if value is None or isinstance(value, str | bytes | numbers.Number | enum.Enum):
            return _boxed(value)
        if id(value) in self._open:
            return _boxed("a cycle")
        self._open.add(id(value))
        try:
            return self._container(value)
        finally:
            self._open.discard(id(value))

    def _container(self, value: Any) -> Node:
        if isinstance(value, np.ndarray):
            return self._array(value)
        if hasattr(value, "tocoo"):
            return sparse_leaf(value)
        if isinstance(value, Mapping):
            if (
                len(value) > _FEW
                and (packed := _packed(list(value.values())))
                and packed.values.ndim == 1
            ):
                return Leaf(packed.values, list(value), any_order=True)
            return {key: self.read(item) for key, item in value.items()}
        if isinstance(value, Set):
            return self._items(_sorted(value))
        if type(value) is list and set(map(type, value)) in _FLOATS_AND_LITERALS:
            return _packed(value, few=0) or self._items(value)
        if isinstance(value, Sequence | ValuesView) or (
            self._is_result and isinstance(value, Iterator)
        ):
            return self._items(list(value))
        return self._other_container(value)

    def _array(self, array: np.ndarray) -> Node:
        if array.dtype.names:
            return {name: self._array(array[name]) for name in array.dtype.names}
        missing = np.ma.getmaskarray(array).copy() if np.ma.isMaskedArray(array) else None
        if np.ma.is_masked(array):
            numeric = array.dtype.kind in "biufc"
            wider = np.promote_types(array.dtype, np.float16) if numeric else np.dtype(object)
            array = np.ma.filled(array.astype(wider), np.nan)
        if array.dtype.kind in "OUST":
            return self.read(array.tolist())
        return Leaf(np.array(array, copy=self._is_result or None), missing=missing)

    def _other_container(self, value: Any) -> Node:
        """What `containers` knows, and any other array or object."""
        kind = container(value)
        parts = kind.parts(value)
        if self._is_result and callable(value) and not inspect.isroutine(value):  # a spline, say
            parts = parts or ({} if inspect.isclass(value) else fields_of(value))
        if VALUES in parts:
            node = self.read(parts[VALUES])
            if isinstance(node, Leaf):
                node.axes = kind.axes(value) if kind.axes else None
                node.missing = kind.missing(value)
            return self._labelled(node, kind.labels(value)) if kind.labels else node
        if kind.columns:
            return Columns({name: self.read(column) for name, column in parts.items()})
        if hasattr(value, "__array__") and kind.compute in (None, np.asarray):
            return self._array(np.asarray(value))
        if parts:
            fields = Fields({name: self.read(part) for name, part in parts.items()})
            if _has_properties(value.__class__):
                fields.class_with_properties = type(value).__qualname__
            return fields
        if kind.compute and not isinstance(value, Iterator):
            return self.read(computed(value))
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return _boxed("a random generator")  # a tool that is handed on, and no answer
        if name := _importable_name(value):
            return _boxed(name)
        comparable = type(value).__eq__ is not object.__eq__ and not callable(value)
        return _boxed(value if comparable else Opaque(type(value).__name__))

    def _labelled(self, node: Node, labels: list[Any]) -> Node:
        if isinstance(node, Leaf) and node.values.ndim == 1:
            return Leaf(node.values, labels)
        return {"index": self._items(labels), "values": node}

    def _items(self, items: list[Any]) -> Node:
        return _packed(items) or [self.read(item) for item in items]


def _packed(items: list[Any], few: int = _FEW) -> Leaf | None:
    """The items as one array, unless that would blur their types or round an integer."""
    if all(item is None or isinstance(item, str | bytes) for item in items):
        return Leaf(np.array(items, dtype=object))
    if len(items) <= few and (len(set(map(type, items))) > 1 or not isinstance(items[0], _NUMBER)):
        return None
    if not isinstance(items[0], (*_NUMBER, list, tuple)) and type(items[0]) is not np.ndarray:
        return None
    if type(items[0]) is int and all(type(item) is int for item in items):
        fits = min(items) >= -(2**63) and max(items) < 2**63
        return Leaf(np.array(items, dtype=np.int64 if fits else object))
    try:
        array = np.array(items)
    except (ValueError, TypeError):  # ragged
        return None
    if array.dtype.kind == "f" and (np.abs(array) > _EXACT_IN_A_FLOAT).any():
        huge = np.array(items, dtype=object)[np.abs(array) > _EXACT_IN_A_FLOAT]
        if any(isinstance(item, numbers.Integral) for item in huge):
            return None
    return Leaf(array) if array.dtype.kind in "biufc" else None


@lru_cache(maxsize=256)
def _has_properties(kind: type) -> bool:
    members = (member for base in kind.__mro__ for member in vars(base).values())
    return any(isinstance(member, property | cached_property) for member in members)


def _importable_name(value: Any) -> str:
    """Of a class or a library's function. Two of the user's may differ in name, and be alike."""
    module, name = getattr(value, "__module__", "numpy"), getattr(value, "__name__", "")
    found = getattr(sys.modules.get(module), name, None) is value
    return f"{module}.{name}" if found and not is_own(value) else ""


def _boxed(value: Any) -> Leaf:
    box = np.empty((), dtype=object)
    box[()] = value
    return Leaf(box)


def _sorted(items: Set[Any]) -> list[Any]:
    try:
        return sorted(items, key=lambda item: _sorted(item) if isinstance(item, Set) else item)
    except TypeError:
        return sorted(items, key=repr)


def _subscript(flat_index: int, shape: tuple[int, ...]) -> str:
    return f"[{', '.join(map(str, np.unravel_index(flat_index, shape)))}]" if shape else ""
