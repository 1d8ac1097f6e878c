"""Types, memory orders and wrong arguments in every rung; and the paths of the compiled pass."""

import tracemalloc

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from impls.mixture import e_step, fit, log_likelihood, m_step

LADDERS = (e_step, m_step, log_likelihood, fit)
EVERY_LADDER = pytest.mark.parametrize("ladder", LADDERS, ids=lambda ladder: ladder.__name__)
EVERY_RUNG = pytest.mark.parametrize(
    ("ladder", "rung"),
    [
        pytest.param(ladder, getattr(ladder, name), id=f"{ladder.__name__}.{name}")
        for ladder in LADDERS
        for name in ladder.__all__
    ],
)
TYPES = ["?", "u1", "i1", "i2", ">i4", "u8", "i8", "f2", "f4", "f8", ">f8", "longdouble", "O"]


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "inside a larger array": lambda X: np.pad(X, 1, constant_values=1)[1:-1, 1:-1],
    "unaligned": lambda X: X if X.dtype == object else unaligned(X),
}


def arguments(ladder, N, D, K, density=0.4):
    rng = np.random.default_rng([N, D, K])
    X = rng.random((N, D)) < density
    if ladder is m_step:
        return [X, rng.dirichlet(np.ones(K), size=N)]
    # Means close together keep every responsibility in play, however many columns there are.
    means = 0.4 + rng.uniform(-0.3, 0.3, (K, D)) / np.sqrt(D + 1)
    return [X, means, rng.dirichlet(np.ones(K)), *[2] * (ladder is fit)]


def flat(result):
    parts = result if isinstance(result, tuple) else (result,)
    assert all(np.asarray(part).dtype == np.float64 for part in parts)
    return np.concatenate([np.ravel(part) for part in parts])


def assert_same(result, expected):
    assert_allclose(flat(result), flat(expected), rtol=1e-10, atol=1e-11)


@EVERY_RUNG
def test_type_and_layout_of_x_change_nothing(ladder, rung):
    X, *others = arguments(ladder, 5, 11, 3)
    expected = ladder.python_loops(X, *others)
    for dtype in TYPES:
        for layout in LAYOUTS.values():
            assert_same(rung(layout(X.astype(dtype)), *others), expected)


@EVERY_RUNG
@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        unaligned,  # and read-only
        lambda values: values.astype(np.float32),
        lambda values: values[::-1].copy()[::-1],
    ],
)
def test_every_argument_may_come_in_any_form(ladder, rung, convert):
    given = [convert(a) if np.ndim(a) else a for a in arguments(ladder, 5, 11, 3)]
    plain = [np.array(a, float) if np.ndim(a) else a for a in given]
    assert_same(rung(*given), ladder.python_loops(*plain))
    for before, after in zip(plain, given, strict=True):
        assert_array_equal(after, before)


@EVERY_RUNG
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("N", "D"), [(0, 3), (3, 0), (0, 0)])
def test_no_rows_or_no_columns(ladder, rung, N, D):
    given = arguments(ladder, N, D, 2)
    weights = given[1].sum(axis=0) / max(N, 1) if ladder is m_step else given[2] * (N > 0)
    expected = {
        e_step: np.tile(weights, (N, 1)),
        m_step: (np.full((2, D), 0.5), weights),
        log_likelihood: 0.0,
        fit: (np.full((2, D), 0.5), weights, np.zeros(2)),
    }
    assert_same(rung(*given), expected[ladder])


@EVERY_RUNG
def test_shapes_that_do_not_fit_are_named(ladder, rung):
    given = arguments(ladder, 5, 4, 3)
    for position, value in enumerate(given[:3]):
        short = value[:-1] if ladder is m_step or value.ndim == 1 else value[:, :-1]
        for wrong in (short, value[0], value[..., None]):
            with pytest.raises(ValueError, match="must") as error:
                rung(*given[:position], wrong, *given[position + 1 :])
            assert str(np.shape(wrong)) in str(error.value)


@EVERY_RUNG
def test_no_clusters_are_refused(ladder, rung):
    with pytest.raises(ValueError, match="at least"):
        rung(*arguments(ladder, 5, 4, 0))


@pytest.mark.parametrize("name", fit.__all__)
def test_iterations(name):
    rung, (X, means, weights, _) = getattr(fit, name), arguments(fit, 5, 4, 3)
    result = rung(X, means, weights, np.int64(0))
    assert_array_equal(flat(result), flat((means, weights)))
    assert not np.shares_memory(result[0], means)
    for wrong in (-1, 2.5):
        with pytest.raises(ValueError, match="iterations"):
            rung(X, means, weights, wrong)


@EVERY_RUNG
def test_grey_pixels_give_the_loops_answer_or_an_error(ladder, rung):
    X, *others = arguments(ladder, 5, 4, 3)
    if rung is ladder.numba_jit:
        with pytest.raises(ValueError, match="only 0 and 1"):
            rung(X * 0.5, *others)
    else:
        assert_same(rung(X * 0.5, *others), ladder.python_loops(X * 0.5, *others))


@EVERY_RUNG
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [np.nan, np.inf, -0.01])
def test_parameters_out_of_range_give_the_loops_answer(ladder, rung, value):
    for position in (1,) if ladder is m_step else (1, 2):
        given = arguments(ladder, 5, 4, 3)
        given[position].flat[1] = value
        assert_same(rung(*given), ladder.python_loops(*given))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", 255),
        ("i2", 256),
        ("i4", -(2**31)),
        ("i8", 2),
        ("f4", np.nan),
        ("f8", 5e-324),
        ("f8", -1),
    ],
)
def test_one_wrong_pixel_is_found_wherever_it_is(dtype, value, order):
    X, *others = arguments(e_step, 75, 75, 2)
    for n in range(75):
        wrong = X.astype(dtype, order=order)
        wrong[n, n] = value
        with pytest.raises(ValueError, match="only 0 and 1"):
            e_step.numba_jit(wrong, *others)


@pytest.mark.parametrize("N", [1, 2, 3, 4, 5, 9, 67])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_long_rows_that_are_read_in_turns_are_all_read(N, dtype):
    X, *others = arguments(e_step, N, 2121, 3)
    assert_same(e_step.numba_jit(X.astype(dtype), *others), e_step.full_numpy(X, *others))
    for n in range(N):
        wrong = X.astype(dtype)
        wrong[n, -1 - 31 * n] = 2
        with pytest.raises(ValueError, match="only 0 and 1"):
            e_step.numba_jit(wrong, *others)


def test_other_spellings_of_0_and_1():
    X, *others = arguments(e_step, 5, 75, 3)
    expected = e_step.numba_jit(X, *others)
    assert_array_equal(e_step.numba_jit(np.where(X, 1.0, -0.0), *others), expected)
    as_pillow_gives = (X * np.uint8(255)).view(bool)
    assert_array_equal(e_step.numba_jit(as_pillow_gives, *others), expected)


AROUND_A_TILE = st.one_of(st.integers(1, 200), st.sampled_from([63, 64, 65, 127, 128, 129]))


@EVERY_LADDER
@settings(max_examples=100)
@given(
    st.tuples(AROUND_A_TILE, AROUND_A_TILE, st.integers(1, 30), st.sampled_from([0.01, 0.4, 0.99])),
    st.sampled_from(TYPES),
    st.sampled_from(list(LAYOUTS)),
)
def test_compiled_rung_on_any_shape_type_and_layout(ladder, shape, dtype, layout):
    X, *others = arguments(ladder, *shape)
    result = ladder.numba_jit(LAYOUTS[layout](X.astype(dtype)), *others)
    assert_same(result, ladder.full_numpy(X, *others))


@EVERY_LADDER
@pytest.mark.parametrize("shape", [(2500, 203, 10), (70, 5000, 3), (9001, 7, 2), (130, 9, 2100)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_many_blocks_on_any_number_of_threads(ladder, shape, order, threads, monkeypatch):
    monkeypatch.setattr(numba, "get_num_threads", lambda: threads)
    X, *others = arguments(ladder, *shape)
    X = np.asarray(X, np.uint8, order=order)
    result = ladder.numba_jit(X, *others)
    assert_same(result, ladder.full_numpy(X, *others))
    assert_array_equal(flat(ladder.numba_jit(X, *others)), flat(result))
    X[-1, -1] = 2
    with pytest.raises(ValueError, match="only 0 and 1"):
        ladder.numba_jit(X, *others)


def test_compiled_means_never_exceed_1():
    X, shares = arguments(m_step, 3000, 64, 10, density=1)
    assert_array_equal(m_step.numba_jit(X, shares)[0], 1)


@pytest.mark.parametrize("layout", ["C", "F", "every other column"])
@pytest.mark.parametrize("dtype", ["?", "f4"])
def test_compiled_e_step_makes_no_copy_of_x(dtype, layout):
    X, *others = arguments(e_step, 10_000, 400, 10)
    X = LAYOUTS[layout](X.astype(dtype))
    e_step.numba_jit(X, *others)
    tracemalloc.start()
    result = e_step.numba_jit(X, *others)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.nbytes < X.size
