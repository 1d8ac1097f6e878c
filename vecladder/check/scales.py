"""How large the inputs are, and how much rounding they lead one to expect."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vecladder.check import nudges
from vecladder.check.outputs import Node, leaves

ROUNDINGS = 8
# Rounding that no nudge can stir up, since it comes from constants or from whole numbers: the
# angles of a DFT, t += dt, the log of a count. These bound it, and matter only in float64.
_FROM_CONSTANTS = 3e-13
_FROM_WHOLE_NUMBERS = 1e-11
_FROM_EACH_TERM = 7e-15
_UNSTIRRED_AT_MOST = 1e-10
_SAMPLED_FOR_A_MEDIAN = 10_000


@dataclass(frozen=True)
class Scales:
    """What the inputs say of the rounding to expect."""

    terms: int
    magnitude: float
    eps: float
    """That of the coarsest float input."""
    movable: bool
    """Whether there is any float that is not a whole number."""
    finite: bool
    unstirred: float
    """The relative error that is put down to constants and whole numbers."""
    contrast: float
    """Below 1 for values on a large offset, such as timestamps: their last digits matter."""
    steps: int
    """n, if it counts steps of a loop and not data; otherwise 0."""

    @classmethod
    def of(cls, arguments: Iterable[Node], n: int) -> "Scales":
        arrays = [leaf.values for argument in arguments for leaf in leaves(argument)]
        floats = [array for array in arrays if array.dtype.kind in "fc"]
        sized = floats or [array for array in arrays if array.dtype.kind in "biu"]
        terms = max([n, *(length for array in arrays for length in array.shape)])
        fractions = [_has_fractions(array) for array in floats]
        contrast = min(map(_contrast, sized), default=1.0)
        whole = not all(fractions) or any(array.dtype.kind in "biu" for array in arrays)
        unstirred = (_FROM_WHOLE_NUMBERS if whole else _FROM_CONSTANTS) + _FROM_EACH_TERM * terms
        return cls(
            terms=terms,
            magnitude=max(map(typical_magnitude, sized), default=0.0) or 1.0,
            eps=max((float(np.finfo(array.dtype).eps) for array in floats), default=0.0),
            movable=any(fractions),
            finite=all(np.isfinite(array).all() for array in floats),
            unstirred=min(unstirred, _UNSTIRRED_AT_MOST) * contrast,
            contrast=contrast,
            steps=n if all(10 * array.size < n for array in arrays) else 0,
        )

    @property
    def noise_multiple(self) -> float:
        return ROUNDINGS + self.terms**0.5 / 2


def as_floats(values: np.ndarray) -> np.ndarray:
    """Flat, and wide enough for a difference to be exact."""
    wide = np.complex128 if values.dtype == object else np.promote_types(values.dtype, np.float64)
    return values.astype(wide).ravel()


def typical_magnitude(values: np.ndarray) -> float:
    """The median of the finite magnitudes other than 0."""
    stride = values.size // _SAMPLED_FOR_A_MEDIAN | 1
    for sample in (values.flat[::stride], values):
        sizes = np.abs(as_floats(sample))
        if (sizes := sizes[np.isfinite(sizes) & (sizes > 0)]).size:
            return float(np.partition(sizes, (sizes.size - 1) // 2)[(sizes.size - 1) // 2])
    return 0.0


def _has_fractions(values: np.ndarray) -> bool:
    """Beside whole numbers, a stray 1e-16 such as sin(π) gives a nudge nothing to stir."""
    can_move = nudges.movable(values)
    whole = np.abs(values).max(where=~can_move & np.isfinite(values), initial=0)
    return bool(np.any(can_move & (np.abs(values) > 1e-14 * float(whole))))


def _contrast(values: np.ndarray) -> float:
    sizes = np.abs(as_floats(values.flat[:_SAMPLED_FOR_A_MEDIAN]))
    sizes = sizes[np.isfinite(sizes)]
    spread = float(np.ptp(sizes) / sizes.max()) if sizes.any() else 0.0
    return min(1.0, 1000 * spread) or 1.0
