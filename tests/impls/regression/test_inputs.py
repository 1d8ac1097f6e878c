"""The rules that hold for all eight kernels: shapes, types, memory orders, threads, bad input."""

from importlib import import_module

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

PARAMETERS = {
    "predict": "theta X",
    "cost": "theta X y",
    "standardize": "X",
    "batch_update": "theta X y alpha",
    "stochastic_update": "theta X y alpha",
    "normal_equation": "X y",
    "cost_surface": "theta0s theta1s X y",
    "rate_sweep": "alphas X y iterations",
}


def uses(*names):
    return [(k, name) for name in names for k, used in PARAMETERS.items() if name in used.split()]


def ladder(kernel):
    return import_module(f"impls.regression.{kernel}")


def problem(kernel, rng, m, n):
    n = 2 if kernel == "cost_surface" else n
    values = {
        "theta": rng.normal(size=n),
        "X": rng.uniform(-1, 2, size=(m, n)),
        "y": rng.normal(size=m),
        "alpha": 0.01 / n,
        "theta0s": np.array([-1.0, 0.5, 2]),
        "theta1s": np.array([0.25, 3]),
        "alphas": np.array([0.01, 0.02, 0.03, 0.04, 0.05]) / n,
        "iterations": 2,
    }
    return {name: values[name] for name in PARAMETERS[kernel].split()}


def by_definition(kernel, X, **given):
    """The kernel's formula, in extended precision where the platform has it."""
    X = np.asarray(X, np.longdouble)
    m, theta, y = len(X), given.get("theta"), given.get("y")

    def cost(theta):
        return np.sum((X @ theta - y) ** 2) / (2 * m)

    def descend(theta, alpha, iterations):
        for _ in range(iterations):
            theta = theta + alpha / m * (X.T @ (y - X @ theta))
        return theta

    match kernel:
        case "predict":
            return X @ theta
        case "cost":
            return cost(theta)
        case "standardize":
            std = np.where(np.ptp(X, axis=0) == 0, 1, X.std(axis=0))
            return (X - X.mean(axis=0)) / std, X.mean(axis=0), std
        case "batch_update":
            return descend(theta, given["alpha"], 1)
        case "stochastic_update":
            for row, target in zip(X, y, strict=True):
                theta = theta + given["alpha"] * (target - row @ theta) * row
            return theta
        case "normal_equation":
            return np.linalg.pinv(X.astype(float)) @ y
        case "cost_surface":
            return [[cost([a, b]) for b in given["theta1s"]] for a in given["theta0s"]]
    zero = np.zeros(X.shape[1])
    return [cost(descend(zero, alpha, given["iterations"])) for alpha in given["alphas"]]


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


def assert_right(function, kernel, arguments):
    truth = by_definition(kernel, **arguments)
    for got, wanted in zip(as_tuple(function(**arguments)), as_tuple(truth), strict=True):
        wanted = np.asarray(wanted, float)
        assert_allclose(got, wanted, rtol=0, atol=1e-12 * max(1, abs(wanted).max()), strict=True)


def among_nan(X):
    """X as a window on a larger array, so that reading past a row or column spoils the result."""
    larger = np.full_like(X, np.nan if X.dtype.kind == "f" else 99, shape=np.add(X.shape, 8))
    larger[4:-4, 4:-4] = X
    return larger[4:-4, 4:-4]


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    among_nan,
    lambda X: among_nan(np.asfortranarray(X)),
    lambda X: X[::-1],
    lambda X: np.asfortranarray(X)[:, ::-1],
    lambda X: X.repeat(2, axis=1)[:, ::2],
]

each_kernel = pytest.mark.parametrize("kernel", PARAMETERS)


@each_kernel
def test_small_shapes(rung, kernel, rng):
    for m, n in [(1, 1), (1, 5), (7, 1), (2, 2), (3, 9), (8, 4), (18, 7), (67, 3)]:
        arguments = problem(kernel, rng, m, n)
        for layout in LAYOUTS:
            assert_right(rung(ladder(kernel)), kernel, arguments | {"X": layout(arguments["X"])})


@each_kernel
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i4", "i8", "u8", "f2", "f4", ">f8"])
def test_types(rung, kernel, rng, dtype):
    arguments = problem(kernel, rng, 21, 5)
    X = arguments["X"] * 3
    X = (X > 1 if dtype == "?" else abs(X) if "u" in dtype else X).astype(dtype)
    for layout in LAYOUTS[:4]:
        assert_right(rung(ladder(kernel)), kernel, arguments | {"X": layout(X)})


@each_kernel
@pytest.mark.parametrize("order", "CF")
def test_true_is_1_whatever_its_byte(rung, kernel, rng, order):
    """Pillow's 1-bit images are bool arrays whose True is the byte 255."""
    arguments = problem(kernel, rng, 70, 5)
    X = np.asarray(arguments["X"] > 0, order=order)
    results = (
        rung(ladder(kernel))(**arguments | {"X": x}) for x in (X, (X * np.uint8(255)).view(bool))
    )
    np.testing.assert_equal(*results)


@each_kernel
def test_lists_and_read_only_strided_arguments(rung, kernel, rng):
    arguments = problem(kernel, rng, 9, 3)
    arrays = {name: value for name, value in arguments.items() if np.ndim(value)}
    awkward = {name: value.repeat(2, axis=0)[::2] for name, value in arrays.items()}
    for value in awkward.values():
        value.flags.writeable = False
    function = rung(ladder(kernel))
    for changed in (awkward, {name: value.tolist() for name, value in arrays.items()}):
        for pair in zip(
            as_tuple(function(**arguments | changed)), as_tuple(function(**arguments)), strict=True
        ):
            assert_allclose(*pair, rtol=1e-12)
    function(**arguments)
    assert all(value.flags.writeable for value in arrays.values())


@each_kernel
@pytest.mark.parametrize(("m", "n"), [(60_003, 2), (8_001, 33), (1_203, 130), (45, 1_100)])
def test_many_tiles_on_any_number_of_threads(kernel, rng, m, n):
    arguments = problem(kernel, rng, m, n)
    X = arguments["X"].astype(np.float32)
    truth = as_tuple(by_definition(kernel, **arguments | {"X": X}))
    most = numba.get_num_threads()
    try:
        for threads in {1, most}:
            numba.set_num_threads(threads)
            for stored in (layout(x) for x in (X, X.astype(float)) for layout in LAYOUTS[:4]):
                first, again = (ladder(kernel).numba_jit(**arguments | {"X": stored}) for _ in "12")
                for a, b, wanted in zip(as_tuple(first), as_tuple(again), truth, strict=True):
                    assert np.array_equal(a, b)
                    assert_allclose(a, np.asarray(wanted, float), rtol=1e-12, atol=1e-12)
    finally:
        numba.set_num_threads(most)


@each_kernel
@pytest.mark.parametrize("parts", [3, 7])
def test_more_parts_than_this_machine_has_cores(kernel, rng, monkeypatch, parts):
    for module in ("residuals", "standardize", "qr"):
        monkeypatch.setattr(f"impls.regression._tuned.{module}.parts_for", lambda *_: parts)
    arguments = problem(kernel, rng, 301, 5)
    for layout in LAYOUTS[:2]:
        assert_right(ladder(kernel).numba_jit, kernel, arguments | {"X": layout(arguments["X"])})


@pytest.mark.parametrize(("kernel", "name"), uses("theta", "y", "X", "alphas", "theta0s", "alpha"))
def test_a_bad_shape_is_refused_by_name(rung, kernel, name, rng):
    arguments = problem(kernel, rng, 4, 2)
    good = np.asarray(arguments[name])
    bad = [good[..., None]]
    if name == "X":
        bad += [good[0], good[:0], good[:, :0]]
    if name in ("theta", "y"):
        bad += [good[:1], np.tile(good, 2), good[0]]
    for value in bad:
        with pytest.raises(ValueError, match=f"^{name} must"):
            rung(ladder(kernel))(**arguments | {name: value})


def test_a_surface_needs_two_columns(rung):
    with pytest.raises(ValueError, match="two columns"):
        rung(ladder("cost_surface"))([0], [0], [[1, 2, 3]], [1])


@pytest.mark.parametrize("iterations", [-1, 2.5])
def test_iterations_are_counted_in_whole_numbers(rung, iterations):
    with pytest.raises(ValueError, match="iterations"):
        rung(ladder("rate_sweep"))([0.1], [[1]], [1], iterations)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(("kernel", "name"), uses("X", "y", "theta", "alphas", "theta1s"))
def test_nan_and_infinity_spread_as_in_the_loops_or_are_refused(rung, kernel, name, poison, rng):
    for place, order in [(0, "C"), (0, "F"), (-1, "C"), (-1, "F")]:
        arguments = problem(kernel, rng, 7, 5)
        arguments["X"] = np.asarray(arguments["X"], order=order)
        arguments[name].flat[place] = poison
        if "theta" in arguments:
            wanted = ladder(kernel).python_loops(**arguments)
            assert not np.isfinite(wanted).all()
            assert_allclose(rung(ladder(kernel))(**arguments), wanted, rtol=1e-12)
        else:
            with pytest.raises(ValueError, match=f"{name} holds NaN"):
                rung(ladder(kernel))(**arguments)


def test_a_short_sweep_of_a_wide_table(rung, rng):
    arguments = problem("rate_sweep", rng, 40, 30) | {"alphas": np.array([0.01])}
    sweep = rung(ladder("rate_sweep"))
    assert_right(sweep, "rate_sweep", arguments)
    assert_array_equal(sweep(**arguments | {"alphas": [1e300]}), [np.inf])
    arguments["X"][3, 3] = np.nan
    with pytest.raises(ValueError, match="X holds NaN"):
        sweep(**arguments)
