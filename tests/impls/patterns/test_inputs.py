"""Every rung of every pattern takes any type and memory order, and computes in float64."""

from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pytest

from impls import patterns

NAMES = [module.name for module in iter_modules(patterns.__path__) if module.name[0] != "_"]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def narrow(array):
    return array.astype({"f": np.float32, "c": np.complex64, "i": np.int16}[array.dtype.kind])


FORMS = {
    "lists": np.ndarray.tolist,
    "Fortran order": np.asfortranarray,
    "strided backwards": lambda array: np.repeat(array[::-1], 2, axis=0)[::-2],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "read-only": read_only,
    "narrow types": narrow,
}


def each_array(change, arguments):
    return [change(value) if isinstance(value, np.ndarray) else value for value in arguments]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_the_form_of_the_arguments_does_not_matter(name, form, rng):
    ladder = import_module(f"impls.patterns.{name}")
    plain = each_array(lambda array: narrow(array).astype(array.dtype), ladder.setup(5, rng))
    for rung in (getattr(ladder, rung_name) for rung_name in ladder.__all__):
        results = rung(*each_array(FORMS[form], plain)), rung(*plain)
        outputs = (result if isinstance(result, tuple) else (result,) for result in results)
        for actual, expected in zip(*outputs, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-13, strict=True)


@pytest.mark.parametrize("name", ["kmeans_step", "pairwise_distances", "softmax_gradient"])
def test_true_is_1_whatever_its_byte(name, rng):
    ladder = import_module(f"impls.patterns.{name}")
    bools = [array > 1 for array in ladder.setup(40, rng)]
    as_pillow_gives = [(array * np.uint8(255)).view(bool) for array in bools]
    for rung in (getattr(ladder, rung_name) for rung_name in ladder.__all__):
        np.testing.assert_equal(rung(*as_pillow_gives), rung(*bools))
