"""The one place that knows what holds arrays: tuples, dicts, objects, and each array library.

A library is one `Container` entry, found by its class's name, so none is ever imported here.
"""

import copy
import dataclasses
import enum
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

Parts = dict[Any, Any]
_DENSE_AT_MOST = 250_000
_PLAIN = (str, bytes, numbers.Number, np.generic, np.ndarray, enum.Enum, type(None), type(sys))


@dataclass(frozen=True)
class Container:
    """How to take apart, rebuild and finish the values of one type. Each function gets a value."""

    parts: Callable[[Any], Parts] = lambda value: {}
    """What it holds, by key. An array of another library holds one NumPy array, under `VALUES`."""
    rebuild: Callable[[Any, Parts], Any] = lambda value, parts: value
    """A value like it, with these parts."""
    source: Callable[[Any, dict[Any, str]], str] | None = None
    """Python source that makes it, given the source of its parts."""
    compute: Callable[[Any], Any] | None = None
    """Does the work that a lazy value has put off, and returns the result."""
    is_pending: Callable[[Any], bool] = lambda value: True
    """Whether this very value has work for `compute`."""
    labels: Callable[[Any], list[Any]] | None = None
    """The labels of its rows."""
    axes: Callable[[Any], dict[Any, Any]] | None = None
    """Each dimension's name, with its coordinates or None; then any other coordinates."""
    missing: Callable[[Any], np.ndarray | None] = lambda value: None
    """Where it has no value, for a type that tells that from NaN."""
    columns: bool = False
    """Whether its parts are the columns of a table."""


VALUES = object()
_BFLOAT16 = np.dtype(np.float32, metadata={"eps": 2.0**-7})  # NumPy has no such type


def eps_of(array: np.ndarray) -> float:
    """The last place, at 1, of the float type that it was read from."""
    metadata = array.dtype.metadata
    return float(metadata["eps"] if metadata and "eps" in metadata else np.finfo(array.dtype).eps)


def _only(array: Any) -> Parts:
    return {VALUES: array}


def _listed(parts: Mapping[Any, str]) -> str:
    return ", ".join(parts.values())


def _keyed(parts: Mapping[Any, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {part}" for key, part in parts.items()) + "}"


def _called(value: Any, parts: Mapping[Any, str]) -> str:
    return f"{type(value).__name__}({', '.join(f'{key}={part}' for key, part in parts.items())})"


def _tuple_source(value: Any, parts: dict[Any, str]) -> str:
    if hasattr(value, "_fields"):
        return f"{type(value).__name__}({_listed(parts)})"
    return f"({_listed(parts)}{',' * (len(parts) == 1)})"


def _updated(value: Any, parts: Parts, put: Callable[[Any, Any, Any], None]) -> Any:
    value = copy.copy(value)
    for key, part in parts.items():
        put(value, key, part)
    return value


def fields_of(value: Any) -> Parts:
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    return {name: getattr(value, name, None) for name in names}


def _pandas_values(series: Any) -> np.ndarray:
    values = series.to_numpy()
    return series.to_numpy(object, na_value=None) if values.dtype == object else values


def _pandas_labels(series: Any) -> list[Any]:
    index = series.index.to_flat_index()
    return list((index.to_numpy(object, na_value=None) if index.hasnans else index).tolist())


def _pandas_series(series: Any, parts: Parts) -> Any:
    values = parts[VALUES]
    if series.dtype.kind != series.to_numpy().dtype.kind:  # such as Int64, read as float for its NA
        return series.iloc[: len(values)]
    dtype = series.dtype if values.dtype == series.to_numpy().dtype else None
    return type(series)(values, series.index[: len(values)], dtype, series.name)


def _pandas_series_source(series: Any, parts: dict[Any, str]) -> str:
    numbered = series.index.equals(sys.modules["pandas"].RangeIndex(len(series)))
    dates = series.index.dtype.kind == "M"
    index = f"pd.to_datetime({[*map(str, series.index)]})" if dates else series.index.tolist()
    options = [
        *([] if numbered else [f"index={index}"]),
        *([] if isinstance(series.dtype, np.dtype) else [f"dtype={str(series.dtype)!r}"]),
    ]
    return f"pd.Series({', '.join([parts[VALUES], *options])})"


def _pandas_columns(frame: Any) -> Parts:
    names = frame.columns if frame.columns.is_unique else enumerate(frame.columns)
    return {name: frame.iloc[:, i] for i, name in enumerate(names)}


def _torch_values(tensor: Any) -> Parts:
    tensor = tensor.to_dense() if tensor.is_sparse else tensor
    if tensor.dtype is sys.modules["torch"].bfloat16:
        return _only(tensor.float().numpy(force=True).view(_BFLOAT16))
    return _only(tensor.numpy(force=True))


def _torch_tensor(tensor: Any, parts: Parts) -> Any:
    made = sys.modules["torch"].from_numpy(parts[VALUES])
    if not made.is_floating_point():
        return made.to(tensor.device)
    return made.to(tensor.device, tensor.dtype).requires_grad_(tensor.requires_grad)


def _torch_synchronized(tensor: Any) -> Any:
    sys.modules["torch"].accelerator.synchronize(tensor.device)
    return tensor


def _torch_source(tensor: Any, parts: dict[Any, str]) -> str:
    return f"torch.from_numpy({parts[VALUES]}){'.requires_grad_()' * tensor.requires_grad}"


def _xarray_array(array: Any, parts: Parts) -> Any:
    values = parts[VALUES]
    return array[tuple(map(slice, values.shape))].copy(data=values)


def _xarray_source(array: Any, parts: dict[Any, str]) -> str:
    coordinates = {dim: array[dim].values.tolist() for dim in array.dims if dim in array.coords}
    return f"xr.DataArray({parts[VALUES]}, {coordinates}, {array.dims})"


_BY_CLASS: dict[tuple[str, str], Container] = {
    ("builtins", "tuple"): Container(
        lambda value: dict(enumerate(value)),
        lambda value, parts: getattr(value, "_make", tuple)(parts.values()),
        _tuple_source,
    ),
    ("builtins", "list"): Container(
        lambda value: dict(enumerate(value)),
        lambda value, parts: list(parts.values()),
        lambda value, parts: f"[{_listed(parts)}]",
    ),
    ("builtins", "dict"): Container(
        dict,
        lambda value, parts: _updated(value, parts, type(value).__setitem__),
        lambda value, parts: _keyed(parts),
    ),
    ("pandas", "Series"): Container(
        lambda series: _only(_pandas_values(series)),
        _pandas_series,
        _pandas_series_source,
        labels=_pandas_labels,
    ),
    ("pandas", "DataFrame"): Container(
        _pandas_columns,
        lambda frame, parts: type(frame)(parts).set_axis(frame.columns, axis=1),
        lambda frame, parts: f"pd.DataFrame({_keyed(parts)})",
        columns=True,
    ),
    ("scipy", "_spbase"): Container(
        lambda matrix: _only(matrix.toarray()) if math.prod(matrix.shape) <= _DENSE_AT_MOST else {},
        lambda matrix, parts: type(matrix)(parts[VALUES]),
        lambda matrix, parts: f"scipy.sparse.{type(matrix).__name__}({parts[VALUES]})",
    ),
    ("torch", "Tensor"): Container(
        _torch_values,
        _torch_tensor,
        _torch_source,
        compute=_torch_synchronized,
        is_pending=lambda tensor: not tensor.is_cpu,
    ),
    ("torch", "Module"): Container(lambda module: dict(module.state_dict())),
    ("jax", "PRNGKeyArray"): Container(
        lambda keys: {"bits": np.asarray(sys.modules["jax"].random.key_data(keys)).tobytes()},
        compute=lambda keys: keys.block_until_ready(),
    ),
    ("jaxlib", "ArrayImpl"): Container(
        lambda array: _only(np.asarray(array)),
        lambda array, parts: sys.modules["jax"].numpy.asarray(parts[VALUES]),
        lambda array, parts: f"jnp.asarray({parts[VALUES]})",
        compute=lambda array: array.block_until_ready(),
    ),
    ("polars", "Series"): Container(
        lambda series: _only(series.to_numpy()),
        lambda series, parts: type(series)(series.name, parts[VALUES]),
        lambda series, parts: f"pl.Series({series.name!r}, {series.to_list()})",
        missing=lambda series: series.is_null().to_numpy(),
    ),
    ("polars", "DataFrame"): Container(
        lambda frame: frame.to_dict(),
        lambda frame, parts: type(frame)(parts),
        lambda frame, parts: f"pl.DataFrame([{_listed(parts)}])",
        columns=True,
    ),
    ("polars", "LazyFrame"): Container(
        lambda frame: _only(frame.collect()),
        lambda frame, parts: parts[VALUES].lazy(),
        lambda frame, parts: f"{parts[VALUES]}.lazy()",
        compute=lambda frame: frame.collect(),
    ),
    ("xarray", "DataArray"): Container(
        lambda array: _only(array.to_numpy()),
        _xarray_array,
        _xarray_source,
        compute=lambda array: array.compute(),
        is_pending=lambda array: bool(array.chunks),
        axes=lambda array: (
            dict.fromkeys(array.dims) | {k: c.values for k, c in array.coords.items()}
        ),
    ),
    ("xarray", "Dataset"): Container(
        lambda dataset: dict(dataset.data_vars),
        lambda dataset, parts: type(dataset)(parts, attrs=dataset.attrs),
        lambda dataset, parts: f"xr.Dataset({_keyed(parts)})",
        compute=lambda dataset: dataset.compute(),
        is_pending=lambda dataset: bool(dataset.chunks),
    ),
    ("dask", "Array"): Container(
        lambda array: _only(np.asarray(array)),
        lambda array, parts: sys.modules["dask.array"].from_array(parts[VALUES], array.chunksize),
        lambda array, parts: f"da.from_array({parts[VALUES]}, {array.chunksize})",
        compute=lambda array: array.compute(),
    ),
    ("dask", "DaskMethodsMixin"): Container(compute=lambda collection: collection.compute()),
}
ALIASES = {
    "np": "numpy",
    "pd": "pandas",
    "scipy": "scipy",
    "torch": "torch",
    "jnp": "jax.numpy",
    "pl": "polars",
    "xr": "xarray",
    "da": "dask.array",
}
"""The names by which `source` knows the libraries."""

ITERATOR = Container(compute=list)
OBJECT = Container(
    fields_of, lambda value, parts: _updated(value, parts, object.__setattr__), _called
)
OPAQUE = Container()
# The objects of these modules, such as a lock or a date, are taken whole and not field by field.
_WITHOUT_FIELDS = (sys.stdlib_module_names | {"pandas", "numpy", "numba"}) - {"types", "argparse"}


@lru_cache(maxsize=256)
def _container_of(kind: type) -> Container:
    if issubclass(kind, _PLAIN):
        return OPAQUE
    for base in kind.__mro__:
        if found := _BY_CLASS.get((base.__module__.partition(".")[0], base.__name__)):
            return found
    if issubclass(kind, Iterator):
        return ITERATOR
    is_callable = any("__call__" in vars(base) for base in kind.__mro__)
    is_tool = is_callable or kind.__module__.split(".")[0] in _WITHOUT_FIELDS
    plain = OPAQUE if is_tool and not dataclasses.is_dataclass(kind) else OBJECT
    # Whatever the check calls to read a result may be where its work is done, so it is timed too.
    for protocol, method, read in (
        (Mapping, "__getitem__", dict),
        (Sequence, "__getitem__", list),
        (object, "__array__", np.asarray),
    ):
        if issubclass(kind, protocol) and _is_foreign_python(getattr(kind, method, None)):
            return dataclasses.replace(plain, compute=read)
    return plain


def _is_foreign_python(method: Any) -> bool:
    return inspect.isfunction(method) and method.__module__.split(".")[0] not in _WITHOUT_FIELDS


def container(value: Any) -> Container:
    return _container_of(type(value))  # type: ignore[arg-type]
