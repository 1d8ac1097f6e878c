"""Values as Python source that makes them again."""

import re
import sys
import traceback
from typing import Any

import numpy as np

from vecladder.container_types import ALIASES, container

_FILE = "<pasted>"


class CannotPaste(Exception):
    """The source is no way to make the value: a class's `__init__` has other parameters, say."""


class ValuesRefused(Exception):
    """The source is right, but a class that it calls does not accept these values."""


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
        return f"<{type(value).__name__}>"
    return kind.source(value, {key: source_of(part) for key, part in kind.parts(value).items()})


def evaluate(source: str, namespace: dict[str, Any]) -> Any:
    """As it would be in the ladder's file, with the libraries under their usual names."""
    libraries = {alias: sys.modules[name] for alias, name in ALIASES.items() if name in sys.modules}
    try:
        return eval(compile(source, _FILE, "eval"), namespace | libraries)
    except Exception as error:
        last_file = traceback.extract_tb(error.__traceback__)[-1].filename
        raise (CannotPaste if last_file in (_FILE, __file__) else ValuesRefused) from None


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
