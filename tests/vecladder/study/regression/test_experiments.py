import numpy as np
import pytest

from impls.regression import stochastic_update
from vecladder.study.regression.data import Points, load
from vecladder.study.regression.experiments import RATES, run
from vecladder.study.regression.findings import write_up


def points(x, y):
    return Points("test", "x", "y", np.column_stack([x, y]).astype(float), [])


@pytest.fixture(scope="module")
def falling():
    rng = np.random.default_rng(0)
    x = rng.normal(50, 3, size=60)
    return points(x, 7 - 2 * x + rng.normal(0, 5, size=60))


@pytest.fixture(scope="module")
def outcome(falling):
    return run(falling, 0.005, 800)


@pytest.mark.parametrize("names", [["houses.csv"], ["house_x.dat", "house_y.dat"]])
def test_portland_gives_the_published_table(shared, names):
    outcome = run(load([shared / "data" / "portland" / name for name in names]), 0.005, 800)
    found = [[*fit.theta, fit.cost] for fit in outcome.ours.values()]
    published = [[0, 0.839484, 0.134618], [-0.004163, 0.843551, 0.134572], [0, 0.854988, 0.134498]]
    np.testing.assert_allclose(found, published, rtol=0, atol=5e-7)
    assert outcome.line(outcome.optimum.theta) == pytest.approx((71_270, 134.5), rel=2e-4)


def test_the_line_is_in_the_original_units(falling, outcome):
    slope, intercept = np.polyfit(*falling.xy.T, 1)
    for fit in (outcome.optimum, outcome.theirs["LinearRegression"]):
        assert outcome.line(fit.theta) == pytest.approx((intercept, slope), rel=1e-9)


def test_batch_descent_comes_close_when_its_closed_form_says(falling, outcome):
    r = np.corrcoef(*falling.xy.T)[0, 1]
    excess = r**2 / 2 * 0.995 ** (2 * np.arange(801))
    np.testing.assert_allclose(outcome.descents["batch"].costs, (1 - r**2) / 2 + excess)
    assert outcome.ours["batch"].steps == np.flatnonzero(excess <= 0.001 * (1 - r**2) / 2)[0]
    assert outcome.ours["batch"].seconds > 0


def test_scikit_learn_with_our_settings_takes_our_steps(outcome):
    ours, theirs = outcome.ours["stochastic"], outcome.theirs["SGDRegressor, as ours"]
    np.testing.assert_allclose(theirs.theta, ours.theta, atol=1e-13)
    assert theirs.steps == ours.steps > 1
    assert outcome.scaler_difference < 1e-13


def test_the_surface_holds_an_optimum_of_negative_slope(outcome):
    theta0s, theta1s, costs = outcome.surface
    i, j = np.unravel_index(costs.argmin(), costs.shape)
    assert (theta0s[i], theta1s[j]) == pytest.approx(outcome.optimum.theta, abs=0.011)


def test_too_few_iterations_are_not_reached(falling):
    fit = run(falling, 0.005, 10).ours["batch"]
    assert (fit.steps, fit.seconds, fit.diverges) == (None, None, False)


@pytest.mark.parametrize(("rate", "diverges"), [(1.99, False), (2.001, True), (1e300, True)])
def test_batch_descent_diverges_above_two_however_slowly(falling, rate, diverges):
    assert run(falling, rate, 5).descents["batch"].diverges == diverges


def test_the_advised_rates_are_the_last_that_settle_near_the_best_line(falling, outcome):
    assert outcome.largest_good_rate["batch"] == RATES[outcome.sweep_costs <= 0.5].max()
    x, y = ((column - column.mean()) / column.std() for column in falling.xy.T)
    X = np.column_stack([np.ones_like(x), x])

    def share_unexplained(rate):
        theta = np.zeros(2)
        for _ in range(50):
            theta = stochastic_update.partial_numpy(theta, X, y, rate)
        return np.mean((X @ theta - y) ** 2) - 2 * outcome.optimum.cost

    good = outcome.largest_good_rate["stochastic"]
    assert share_unexplained(good) <= 0.01 < share_unexplained(RATES[good < RATES][0])


def test_a_descent_that_settles_on_a_useless_line_is_pointed_out():
    points = load(x="bp")
    (warning,) = write_up(points, run(points, 0.933, 20)).warnings
    assert "stochastic descent ends at a higher cost" in warning


def test_the_solvers_reach_a_perfect_fit():
    outcome = run(points([1, 2, 4], [0.1, 0.2, 0.4]), 0.005, 10)
    assert outcome.optimum.steps == outcome.theirs["LinearRegression"].steps == 1
