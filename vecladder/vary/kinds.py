"""The ways to vary one array. Each returns the array itself where it does not apply."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Array = np.ndarray
_DIGITS_LOST_TO_THE_OFFSET = 0.45
"""A share of the type's: enough to ruin mean(x²) - mean(x)², and to leave x - mean(x) usable."""


@dataclass(frozen=True)
class Hints:
    rng: np.random.Generator
    edges: Array
    """Numbers that a value may be compared with: the code's constants, and other arguments."""
    fixed: bool
    """Whether `setup` gives the same values for every seed."""


Change = Callable[[Array, Hints], Array]


def _of_values(types: str) -> Callable[[Change], Change]:
    """For a change to the values of arrays of these dtype kinds.

    It then leaves masks alone, and keeps sorted data sorted and symmetric data symmetric.
    """

    def decorate(change: Change) -> Change:
        def careful_change(array: Array, hints: Hints) -> Array:
            if array.dtype.kind not in types or not array.ndim or not array.size or _is_mask(array):
                return array
            varied = array.copy()
            plain = np.asarray(varied)
            plain[...] = change(np.asarray(array), hints)
            if _is_symmetric(array):
                plain[...] = np.where(np.tri(len(plain), dtype=bool), plain, plain.T)
            if array.ndim == 1 and array.size > 2 and np.all(array[1:] >= array[:-1]):
                plain.sort()
            return array if np.array_equal(plain, array, equal_nan=True) else varied

        return careful_change

    return decorate


def _is_mask(array: Array) -> bool:
    return bool(np.isin(array, (0, 1)).all() or np.isin(array, (-1, 1)).all())


def _is_symmetric(array: Array) -> bool:
    return array.ndim == 2 and len(array) > 1 and np.array_equal(array, array.T)


def spread(array: Array) -> float:
    finite = array[np.isfinite(array)].astype(float)
    return float(finite.size and (np.ptp(finite) or np.abs(finite).max())) or 1.0


def _on_a_grid(array: Array, step: float) -> Array:
    """Rounded to multiples of `step`, but never to 0, which is a kind of its own."""
    steps = np.rint(array / step)
    return np.where((steps == 0) & (array != 0), np.sign(array), steps) * step


def _some(array: Array, hints: Hints, share: float) -> Array:
    chosen = hints.rng.random(array.shape) < share
    chosen.flat[hints.rng.integers((array.size + 1) // 2)] = True
    return chosen


@_of_values("f")
def coarse(array: Array, hints: Hints) -> Array:
    return _on_a_grid(array, 2.0 ** np.floor(np.log2(spread(array) / 2)))


@_of_values("f")
def halves(array: Array, hints: Hints) -> Array:
    return _on_a_grid(array, 0.5 * 10.0 ** min(0, np.floor(np.log10(spread(array)))))


@_of_values("fiu")
def repeated_rows(array: Array, hints: Hints) -> Array:
    return array[hints.rng.integers((len(array) + 1) // 2, size=len(array))]


@_of_values("fiu")
def all_equal(array: Array, hints: Hints) -> Array:
    if array.dtype.kind != "f":
        return np.full_like(array, array.max())
    return np.full_like(array, np.nanmedian(coarse(array, hints)) or spread(array))


@_of_values("fiu")
def on_edges(array: Array, hints: Hints) -> Array:
    reach = spread(array) / 2 * (array.dtype.kind == "f")
    low, high = float(np.nanmin(array)), float(np.nanmax(array))
    edges = hints.edges[(hints.edges >= low - reach) & (hints.edges <= high + reach)]
    edges = edges[(edges != 0) & ((edges > 0) | (low < 0))]
    if not edges.size:
        return array
    return np.where(_some(array, hints, 0.6), hints.rng.choice(edges, array.shape), array)


@_of_values("fiu")
def some_zeros(array: Array, hints: Hints) -> Array:
    return np.where(_some(array, hints, 0.3), 0, array)


@_of_values("fiu")
def zero_row(array: Array, hints: Hints) -> Array:
    varied = array.copy()
    varied[0 if array.ndim == 1 else hints.rng.integers(len(array))] = 0
    return varied


def all_zeros(array: Array, hints: Hints) -> Array:
    return (
        np.zeros_like(array) if array.ndim and array.dtype.kind in "bfiu" and array.any() else array
    )


@_of_values("fi")
def some_negative(array: Array, hints: Hints) -> Array:
    return array if (array < 0).any() else np.where(_some(array, hints, 0.4), -array, array)


@_of_values("fi")
def all_negative(array: Array, hints: Hints) -> Array:
    return -np.abs(array)


@_of_values("f")
def some_nan(array: Array, hints: Hints) -> Array:
    return np.where(_some(array, hints, 0.05), np.nan, array)


@_of_values("f")
def some_infinite(array: Array, hints: Hints) -> Array:
    return np.where(_some(array, hints, 0.05), np.inf, array)


def as_integers(array: Array, hints: Hints) -> Array:
    if array.dtype.kind != "f" or not array.ndim or not np.all(np.abs(array) < 2**31):
        return array
    return _on_a_grid(array if _is_mask(array) else array * max(1, 8 // spread(array)), 1).astype(
        int
    )


def rounded_to_integers(array: Array, hints: Hints) -> Array:
    """Unscaled, for a reference that takes only a narrow range."""
    return array if as_integers(array, hints) is array else np.rint(array).astype(int)


@_of_values("fiu")
def far_from_zero(array: Array, hints: Hints) -> Array:
    if array.dtype.kind == "f":
        offset = spread(array) * float(np.finfo(array.dtype).eps) ** -_DIGITS_LOST_TO_THE_OFFSET
        return array + 10.0 ** np.floor(np.log10(offset))
    # Wider whole numbers are mostly counts and positions, and never come near their limit.
    return array + (np.iinfo(array.dtype).max - max(array.max(), 0)) * (array.itemsize <= 2)


def perturbed(array: Array, hints: Hints) -> Array:
    if array.dtype.kind not in "fi" or not array.size or (array.ndim and _is_mask(array)):
        return array
    symmetric = array.size > 1 and (_is_symmetric(array) or np.array_equal(array, np.flip(array)))
    if array.dtype.kind == "i":
        steps = hints.rng.integers(3, size=array.shape) if symmetric else 0
        return (array + steps).astype(array.dtype) if symmetric else array
    if not (symmetric or hints.fixed) or (not array.ndim and float(array) in (0, np.inf)):
        return array
    varied = np.array(array * hints.rng.uniform(0.7, 0.99, array.shape), array.dtype)
    if array.ndim == 1 and not symmetric and np.all(array[1:] >= array[:-1]):
        varied.sort()
    return varied


def strided(array: Array, hints: Hints | None = None) -> Array:
    return np.repeat(array, 2, axis=-1)[..., ::2] if array.ndim and array.size > 1 else array


def fortran_order(array: Array, hints: Hints | None = None) -> Array:
    return array.copy(order="F") if not array.flags.f_contiguous and array.ndim > 1 else array


CHANGES: dict[str, tuple[Change, ...]] = {
    "ties": (coarse, on_edges, repeated_rows, halves, all_equal),
    "zeros": (some_zeros, zero_row, all_zeros),
    "negatives": (some_negative, all_negative),
    "nan": (some_nan, some_infinite),
    "integers": (as_integers, rounded_to_integers),
    "offset": (far_from_zero,),
    "asymmetry": (perturbed,),
    "layout": (strided, fortran_order),
}
"""`empty` and `index` change several arguments at once, and so are made in `variation.py`."""


def without_the_kind(kind: str, array: Array) -> Array:
    """Integers and zeros bring ties with them. This keeps the ties alone, as a control."""
    if kind == "integers" and array.dtype.kind == "i":
        return array.astype(float)
    if kind == "zeros" and array.dtype.kind == "f" and array.ndim:
        return np.where(array == 0, spread(array) / 1024, array).astype(array.dtype)
    return array
