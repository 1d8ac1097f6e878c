"""Lining up two output trees, leaf by leaf. A list may stand for an array, a dict for a Series."""

import numbers
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vecladder.check.outputs import Columns, Leaf, Node, Sparse, argument_tree, leaves, sparse_leaf


@dataclass
class Pair:
    """One array of the reference's output, and the rewrite's values in the same places."""

    path: str
    expected: Leaf
    got: np.ndarray
    """In the shape and order of `expected.values`."""

    @cached_property
    def unequal(self) -> np.ndarray:
        """Where the two differ at all. NaN equals NaN, and no integer is rounded."""
        expected, got = self.expected.values, self.got
        if {expected.dtype.kind, got.dtype.kind} in ({"i", "f"}, {"u", "f"}):
            whole = got if expected.dtype.kind == "f" else expected
            if whole.size and max(int(whole.max()), -int(whole.min())) > 2**53:
                expected, got = expected.astype(object), got.astype(object)
        if {expected.dtype.kind, got.dtype.kind} in ({"m", "i"}, {"m", "u"}):  # 3 days is not 3
            return np.ones(expected.shape, bool)
        differs = np.asarray(expected != got)
        if differs.any():
            differs = differs & ~((expected != expected) & (got != got))
        return np.asarray(differs)


@dataclass
class Mismatch(Exception):
    """The two trees have different forms, so their values cannot be compared."""

    path: str
    what: str
    expected: str
    got: str
    shapes: tuple[tuple[int, ...], tuple[int, ...]] | None = None


def pairs(expected: Node, got: Node, path: str) -> Iterator[Pair]:
    """Raises `Mismatch` where `got` cannot be given the form of `expected`."""
    expected, got = _missing_as_none(expected, got), _missing_as_none(got, expected)
    if isinstance(expected, Leaf):
        if expected.axes and isinstance(got, Leaf) and got.axes:
            ours, theirs = (
                list(expected.axes)[: expected.values.ndim],
                list(got.axes)[: got.values.ndim],
            )
            _require_same_keys(ours, theirs, f"{path}.dims")
            for name in filter(got.axes.__contains__, expected.axes):
                sides = argument_tree(expected.axes[name]), argument_tree(got.axes[name])
                if name in ours or ours == theirs:
                    yield from pairs(*sides, f"{path}[{name!r}]")
            got = Leaf(got.values.transpose([theirs.index(dim) for dim in ours]))
        yield Pair(path, expected, _like_leaf(expected, got, path))
        if isinstance(got, Leaf) and expected.missing is not None and got.missing is not None:
            yield from pairs(Leaf(expected.missing), Leaf(got.missing), f"{path}.is_missing")
    elif isinstance(expected, dict):
        fields = _as_dict(got, expected)
        if fields is None:
            raise _other_form(expected, got, path)
        _require_same_keys(list(expected), list(fields), path)
        for key, child in expected.items():
            yield from pairs(child, fields[key], f"{path}[{key!r}]")
    else:
        if isinstance(got, Leaf) and got.values.ndim and not got.any_order:
            got = [Leaf(row) for row in _rows(_dense(got))]
        if not isinstance(got, list):
            raise _other_form(expected, got, path)
        if len(got) != len(expected):
            raise Mismatch(path, "length", f"{len(expected)} items", f"{len(got)} items")
        for i, child in enumerate(expected):
            yield from pairs(child, got[i], f"{path}[{i}]")


def root_of(path: str) -> str:
    """The "result" or "argument x" that a path such as "argument x['a'][0]" leads into."""
    return re.split(r"[\[.]", path)[0]


def identical(expected: Node, got: Node) -> bool:
    try:
        return not any(pair.unequal.any() for pair in pairs(expected, got, ""))
    except Mismatch:
        return False


def show(value: Any) -> str:
    if isinstance(value, np.generic):
        return str(value)
    if isinstance(value, numbers.Integral) and int(value).bit_length() > 200:
        return f"an integer of {int(value).bit_length()} bits"
    return f"{value!r:.80}"


def _missing_as_none(node: Node, other: Node) -> Node:
    """A null or a masked value, as the None that the other side has for it."""
    if not isinstance(node, Leaf) or node.missing is None or not node.missing.any():
        return node
    boxes = (leaf.values for leaf in leaves(other) if leaf.values.dtype == object)
    if not any(item is None for box in boxes for item in box.flat):
        return node
    return argument_tree(np.ma.array(node.values, mask=node.missing).tolist())


def _like_leaf(expected: Leaf, got: Node, path: str) -> np.ndarray:
    if isinstance(got, Columns) and expected.values.ndim == 2:
        got = Leaf(_stacked(list(got.values()), expected, path).T)
    elif isinstance(got, dict) and expected.labels is not None:
        got = Leaf(_stacked(list(got.values()), expected, path), list(got), any_order=True)
    elif not isinstance(got, Leaf):
        got = Leaf(_stacked(got, expected, path))
    if expected.labels is not None and got.labels is not None:
        return _by_label(expected, got, path)
    if expected.any_order or got.any_order:
        raise _other_form(expected, got, path)
    if not expected.values.size and not got.values.size:  # [] cannot say that it is 0×3
        return expected.values
    shapes = _shape(expected), _shape(got)
    if shapes[0] != shapes[1]:
        raise Mismatch(path, "shape", _describe(expected), _describe(got), shapes)
    return _like_sparse(expected, got) if isinstance(expected, Sparse) else _dense(got)


def _by_label(expected: Leaf, got: Leaf, path: str) -> np.ndarray:
    assert expected.labels is not None and got.labels is not None
    if expected.labels == got.labels:
        return got.values
    _require_same_keys(expected.labels, got.labels, path)
    if len(expected.labels) != len(got.labels):
        raise Mismatch(path, "shape", _describe(expected), _describe(got))
    if not (expected.any_order or got.any_order):
        i = next(i for i, label in enumerate(expected.labels) if label != got.labels[i])
        raise Mismatch(f"{path}.index[{i}]", "order", show(expected.labels[i]), show(got.labels[i]))
    position = {label: i for i, label in enumerate(got.labels)}
    return got.values[[position[label] for label in expected.labels]]


def _require_same_keys(expected: list[Any], got: list[Any], path: str) -> None:
    if odd_ones := set(expected) ^ set(got):
        key = next(key for key in (*expected, *got) if key in odd_ones)
        sides = ("an entry", "none") if key in expected else ("no entry", "one")
        raise Mismatch(f"{path}[{key!r}]", "set of keys", *sides)


def _like_sparse(expected: Sparse, got: Leaf) -> np.ndarray:
    from scipy.sparse import coo_array

    stored = got if isinstance(got, Sparse) else sparse_leaf(coo_array(got.values))
    _, ours, theirs = np.intersect1d(expected.positions, stored.positions, True, True)
    values = np.zeros_like(stored.values, shape=expected.values.shape)
    values[ours] = stored.values[theirs]
    others = np.delete(stored.values, theirs)
    values[-1] = others[np.argmax(np.abs(others))]
    return values


def _as_dict(got: Node, expected: dict[Any, Node]) -> dict[Any, Node] | None:
    if isinstance(got, dict):
        return got
    if isinstance(got, Leaf) and got.labels is not None:
        fields: dict[Any, Node] = dict(zip(got.labels, map(Leaf, _rows(got.values)), strict=True))
        return fields if len(fields) == len(got.labels) else None
    if isinstance(got, Leaf) and not got.values.size and not expected:
        return {}
    if (
        isinstance(expected, Columns)
        and isinstance(got, Leaf)
        and _shape(got)[1:] == (len(expected),)
    ):
        return dict(zip(expected, map(Leaf, _dense(got).T), strict=True))
    return None


def _stacked(node: Node, expected: Leaf, path: str) -> np.ndarray:
    if isinstance(node, Leaf):
        return _dense(node)
    if isinstance(node, list):
        parts = [_stacked(child, expected, path) for child in node]
        if len({part.shape for part in parts}) == 1:
            return np.stack(parts)
        if not parts:
            return np.empty(0)
    raise _other_form(expected, node, path)


def _rows(array: np.ndarray) -> list[np.ndarray]:
    return [array[i, ...] for i in range(len(array))]


def _dense(leaf: Leaf) -> np.ndarray:
    if not isinstance(leaf, Sparse):
        return leaf.values
    dense = np.zeros(leaf.shape, leaf.values.dtype)
    dense.flat[leaf.positions] = leaf.values[:-1]
    return dense


def _shape(leaf: Leaf) -> tuple[int, ...]:
    return leaf.shape if isinstance(leaf, Sparse) else leaf.values.shape


def _other_form(expected: Node, got: Node, path: str) -> Mismatch:
    return Mismatch(path, "form", _describe(expected), _describe(got))


def _describe(node: Node) -> str:
    if isinstance(node, list):
        return f"{len(node)} items"
    if isinstance(node, dict):
        return f"{len(node)} named fields"
    if node.any_order:
        return f"{node.values.size} named fields"
    return f"shape {_shape(node)}" if _shape(node) else show(node.values[()])
