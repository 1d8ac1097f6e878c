import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from impls.patterns import viterbi as ladder


def brute_force(start, transitions, emissions):
    """The best of all paths for one sequence, and its score."""
    T, S = emissions.shape
    paths = np.array(list(itertools.product(range(S), repeat=T)))[:, ::-1]
    moves = transitions[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    scores = start[paths[:, 0]] + moves + emissions[range(T), paths].sum(axis=1)
    return paths[scores.argmax()], scores.max()


def model(rng, B, T, S):
    return -rng.random(S), -3 * rng.random((S, S)), -3 * rng.random((B, T, S))


@given(st.integers(1, 5), st.integers(1, 4), st.data())
def test_ties_and_impossible_moves_against_brute_force(rung, T, S, data):
    logs = st.sampled_from([0.0, -1.0, -2.0, -3.0, -np.inf])
    start, transitions, emissions = (
        data.draw(arrays(float, shape, elements=logs, fill=st.nothing()))
        for shape in (S, (S, S), (T, S))
    )
    (path,), (total,) = rung(start, transitions, [emissions])
    best_path, best_total = brute_force(start, transitions, emissions)
    assert total == best_total
    assert total == -np.inf or path.tolist() == best_path.tolist()


@pytest.mark.parametrize("S", [1, 2, 4, 5, 7, 8, 9, 13, 17])
def test_a_batch_against_brute_force(rung, rng, S):
    start, transitions, emissions = model(rng, 3, 3, S)
    paths, totals = zip(*(brute_force(start, transitions, one) for one in emissions), strict=True)
    result = rung(start, transitions, emissions)
    assert_array_equal(result[0], paths)
    assert_allclose(result[1], totals, rtol=1e-15)


def test_a_long_sequence_matches_hmmlearn(rung, rng):
    hmm = pytest.importorskip("hmmlearn.hmm").GaussianHMM(3)
    hmm.startprob_, hmm.transmat_ = np.full(3, 1 / 3), rng.dirichlet(np.ones(3), size=3)
    hmm.means_, hmm.covars_, x = (
        np.arange(3.0)[:, None],
        np.ones((3, 1)),
        rng.normal(1, 2, (2000, 1)),
    )
    emissions = -((x - np.arange(3)) ** 2 + np.log(2 * np.pi)) / 2
    paths, totals = rung(np.log(hmm.startprob_), np.log(hmm.transmat_), [emissions])
    total, path = hmm.decode(x)
    assert_array_equal(paths, [path])
    assert_allclose(totals, [total], rtol=1e-13)


def test_an_impossible_transition_outweighs_any_evidence(rung):
    one_way = [[0, -1], [-np.inf, 0]]
    paths, totals = rung([0, 0], one_way, [[[-1e6, 0], [0, -2e6]]])
    assert (paths.tolist(), totals.tolist()) == ([[0, 0]], [-1e6])


def test_an_impossible_sequence_gets_the_same_path_from_every_rung(rung, rng):
    arguments = model(rng, 2, 6, 3)
    arguments[2][0, 3] = -np.inf
    paths, totals = rung(*arguments)
    assert np.isneginf(totals).tolist() == [True, False]
    assert_array_equal(paths, ladder.python_loops(*arguments)[0])


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("S", [2, 6])
@pytest.mark.parametrize(("log", "cause"), [(-1e308, "use -inf"), (1e308, "nor above")])
def test_logs_whose_sum_overflows_are_refused(rung, rng, S, log, cause):
    """After the overflow all paths would tie, and the lowest would be returned as the best."""
    with pytest.raises(ValueError, match=cause):
        rung(*model(rng, 1, 4, S)[:2], np.full((1, 4, S), log))


@pytest.mark.filterwarnings("ignore:overflow")
def test_the_lowest_float_may_stand_for_impossible_while_a_path_avoids_it(rung):
    lowest = np.finfo(float).min
    paths, totals = rung([lowest, 0], [[0, lowest], [lowest, -1]], np.zeros((1, 3, 2)))
    assert (paths.tolist(), totals.tolist()) == ([[1, 1, 1]], [-2])


def test_ties_that_rounding_decides_fall_alike(rung, rng):
    start, transitions, emissions = (np.round(logs, 1) for logs in model(rng, 5, 60, 5))
    expected = ladder.python_loops(start, transitions, emissions)
    np.testing.assert_equal(rung(start, transitions, emissions), expected)


def test_no_sequences(rung, rng):
    paths, totals = rung(*model(rng, 0, 4, 3))
    assert (paths.shape, totals.shape) == ((0, 4), (0,))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("argument", range(3))
@pytest.mark.parametrize("at", [0, -1])
def test_nan_and_plus_infinity_are_refused(rung, rng, bad, argument, at):
    arguments = model(rng, 2, 3, 6)
    arguments[argument].flat[at] = bad
    with pytest.raises(ValueError, match="NaN or"):
        rung(*arguments)


@pytest.mark.parametrize(
    "shapes",
    [(2, (2, 2), (5, 2)), (2, (2, 2), (1, 0, 2)), (1, (2, 2), (1, 5, 2)), (2, (2, 1), (1, 5, 2))],
)
def test_bad_shapes_are_named(rung, shapes):
    with pytest.raises(ValueError, match=r"log_\w+ must"):
        rung(*map(np.zeros, shapes))


def test_in_parts(threads, rng):
    arguments = model(rng, 101, 50, 19)
    np.testing.assert_equal(ladder.numba_jit(*arguments), ladder.full_numpy(*arguments))
    arguments[2][-1, 7, 11] = np.nan
    with pytest.raises(ValueError, match="NaN or"):
        ladder.numba_jit(*arguments)
