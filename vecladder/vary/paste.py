"""Values as Python source that makes them again."""

import importlib
import re
from typing import Any

import numpy as np

from vecladder.container_types import ALIASES, container


class CannotPaste(Exception):
    pass


def source_of(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return _array(value)
    if isinstance(value, np.generic):
        return f"{_array(np.asarray(value))}[()]"
    if isinstance(value, float | complex):
        return _numbers(repr(value))
    if value is None or isinstance(value, int | str | bytes | range):
        return repr(value)
    if isinstance(value, np.random.Generator):
        return "np.random.default_rng(0)"
    kind = container(value)
    if not kind.source:
        raise CannotPaste
    return kind.source(value, {key: source_of(part) for key, part in kind.parts(value).items()})


def evaluate(source: str, namespace: dict[str, Any]) -> Any:
    """As it would be in the ladder's file, with the libraries under their usual names."""
    used = [alias for alias in ALIASES if re.search(rf"\b{alias}\.", source)]
    libraries = {alias: importlib.import_module(ALIASES[alias]) for alias in used}
    return eval(source, namespace | libraries)


def _array(array: np.ndarray) -> str:
    if np.ma.isMaskedArray(array):
        return (
            f"np.ma.array({_array(np.asarray(array))}, mask={np.ma.getmaskarray(array).tolist()})"
        )
    kind = array.dtype.descr if array.dtype.names else str(array.dtype)
    if not array.size:
        return f"np.empty({array.shape}, {kind!r})"
    if array.dtype.kind in "mM":
        return f"np.array({array.astype(np.int64).tolist()}, {kind!r})"
    if array.dtype.kind == "f":
        array_of = array.astype(str).astype(float)  # float32's 0.1 is not 0.10000000149011612
        items = _numbers(repr(array_of.tolist()))
    else:
        items = source_of(array.tolist())
    usual = array.dtype in (bool, np.int64, np.float64, np.complex128) or array.dtype.kind == "U"
    text = f"np.array({items}{'' if usual else f', {kind!r}'})"
    if array.flags.c_contiguous:
        return text
    if array.flags.f_contiguous:
        return f"np.asfortranarray({text})"
    return f"{text}.repeat(2, axis=-1)[..., ::2]"


def _numbers(text: str) -> str:
    return re.sub(r"\b(nan|inf)\b", r"np.\1", text)
