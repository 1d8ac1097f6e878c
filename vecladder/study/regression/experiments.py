"""The six experiments, on one standardized feature and a standardized target, from θ = 0."""

import math
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.preprocessing import StandardScaler

from impls._arrays import Floats, floats
from impls.regression import (
    batch_update,
    cost,
    cost_surface,
    normal_equation,
    rate_sweep,
    standardize,
    stochastic_update,
)
from vecladder.study.regression.data import Points

CLOSE_ENOUGH = 0.001
NEAR = 0.005  # in cost: a line this near the best explains 1% less of the variance
RATES = np.geomspace(1e-5, 10, 100)
SWEEP_UPDATES = 10
PATH_ITERATIONS = 1000
# With XᵀX/m the identity, each batch update multiplies the distance to the optimum by 1 - α.
BATCH_LIMIT = 2.0
BLOWN_UP = 1e6  # for θ and the cost, which start below 1 and should stay there

_UPDATES = {"batch": batch_update.numba_jit, "stochastic": stochastic_update.numba_jit}
_PATH_RATES = {"batch": 0.1, "stochastic": 0.01}
_GRID_SIDE = 100
_ROUNDING = 1e-24  # the cost of a perfect fit is rounding alone, and no two methods round alike
_SETTLED = 2e-16  # θ is about 1 at most, so a step this small is rounding, as all later ones are
_TIMING_SECONDS = 0.05

Update = Callable[[Floats, Floats, Floats, float], Floats]


@dataclass(frozen=True)
class Fit:
    """Where a method ended, and what it took to come close enough to the optimal cost."""

    theta: Floats
    cost: float
    steps: int | None = None
    seconds: float | None = None
    diverges: bool = False


@dataclass(frozen=True)
class Descent:
    rate: float
    thetas: Floats
    """Row i is θ after i iterations."""
    costs: Floats
    diverges: bool

    @property
    def ends_higher(self) -> bool:
        return bool(self.costs[-1] > self.costs[0] + NEAR)


@dataclass(frozen=True)
class RegressionStudy:
    mean: Floats
    std: Floats
    descents: dict[str, Descent]
    """Batch and stochastic, at the user's rate."""
    ours: dict[str, Fit]
    theirs: dict[str, Fit]
    """Those of scikit-learn."""
    scaler_difference: float
    sweep_costs: Floats
    largest_good_rate: dict[str, float]
    """For each descent, the largest of RATES at which it settles near the best line."""
    surface: tuple[Floats, Floats, Floats]
    paths: dict[str, Descent]
    """The descents that are drawn on the surface, at rates of their own."""

    @property
    def iterations(self) -> int:
        return len(self.descents["batch"].costs) - 1

    @property
    def optimum(self) -> Fit:
        return self.ours["normal equation"]

    def line(self, theta: Floats) -> tuple[float, float]:
        """(intercept, slope) in the original units."""
        slope = theta[1] * self.std[1] / self.std[0]
        return self.mean[1] + self.std[1] * theta[0] - slope * self.mean[0], slope


def run(points: Points, rate: float, iterations: int) -> RegressionStudy:
    Z, mean, std = standardize.numba_jit(points.xy)
    problem = _Problem(Z)
    descents = {name: problem.descend(each, rate, iterations) for name, each in _UPDATES.items()}
    ours = {name: problem.time_descent(each, descents[name]) for name, each in _UPDATES.items()}
    ours["normal equation"] = problem.time_solver(normal_equation.numba_jit)
    theirs = {
        "LinearRegression": problem.time_solver(_linear_regression),
        "SGDRegressor, as ours": problem.time_sgd_as_ours(
            descents["stochastic"], ours["stochastic"]
        ),
        "SGDRegressor, default": problem.time_sgd({"random_state": 0}),
    }
    return RegressionStudy(
        mean,
        std,
        descents,
        ours,
        theirs,
        scaler_difference=abs(StandardScaler().fit_transform(points.xy) - Z).max(),
        sweep_costs=rate_sweep.numba_jit(RATES, problem.X, problem.y, SWEEP_UPDATES),
        largest_good_rate={
            name: problem.largest_good_rate(each) for name, each in _UPDATES.items()
        },
        surface=problem.surface(),
        paths={
            name: problem.descend(each, _PATH_RATES[name], PATH_ITERATIONS)
            for name, each in _UPDATES.items()
        },
    )


class _Problem:
    def __init__(self, Z: Floats) -> None:
        self.X, self.y = np.column_stack([np.ones(len(Z)), Z[:, 0]]), Z[:, 1].copy()
        self.best = normal_equation.numba_jit(self.X, self.y)
        self.goal = self.cost(self.best) * (1 + CLOSE_ENOUGH) + _ROUNDING

    def cost(self, theta: Floats) -> float:
        return cost.numba_jit(theta, self.X, self.y)

    @np.errstate(invalid="ignore", over="ignore")
    def descend(self, update: Update, rate: float, iterations: int) -> Descent:
        thetas, costs = np.zeros((iterations + 1, 2)), np.empty(iterations + 1)
        for i in range(iterations + 1):
            if i:
                thetas[i] = update(thetas[i - 1], self.X, self.y, rate)
            costs[i] = self.cost(thetas[i])
            has_settled = i > 0 and abs(thetas[i] - thetas[i - 1]).max() <= _SETTLED
            if not math.isfinite(costs[i]) or has_settled:
                thetas[i:], costs[i:] = thetas[i], costs[i]
                break
        return Descent(rate, thetas, costs, diverges=self.limit(update, rate) is None)

    @np.errstate(invalid="ignore", over="ignore")
    def limit(self, update: Update, rate: float) -> Floats | None:
        """Where the descent settles; None if it diverges.

        Both updates are maps θ → Aθ + b, which settle if no eigenvalue of A exceeds 1 in size.
        """
        b, *moved = (update(theta, self.X, self.y, rate) for theta in np.eye(3, 2, k=-1))
        A = (np.array(moved) - b).T
        # Beside a huge b, A is lost to rounding. Such a step has blown up anyway.
        if not (abs(b).max() < BLOWN_UP and np.isfinite(A).all()):
            return None
        is_stable = abs(np.linalg.eigvals(A)).max() <= 1 + 1e-12
        return floats(np.linalg.lstsq(np.eye(2) - A, b)[0]) if is_stable else None

    def largest_good_rate(self, update: Update) -> float:
        """Not diverging is too little: a stochastic descent can settle on a useless line."""
        near_the_best = self.cost(self.best) + NEAR
        for rate in RATES[::-1]:
            theta = self.limit(update, rate)
            if theta is not None and self.cost(theta) <= near_the_best:
                return float(rate)
        return math.nan

    def surface(self) -> tuple[Floats, Floats, Floats]:
        """The best θ₁ is the correlation, so this grid holds the start and any optimum."""
        theta0s, theta1s = np.linspace(-1, 1, _GRID_SIDE), np.linspace(-0.1, 1.4, _GRID_SIDE)
        theta1s = theta1s if self.best[1] >= 0 else -theta1s[::-1]
        return theta0s, theta1s, cost_surface.numba_jit(theta0s, theta1s, self.X, self.y)

    def time_descent(self, update: Update, descent: Descent) -> Fit:
        close = np.flatnonzero(descent.costs[1:] <= self.goal)
        if descent.diverges or not len(close):
            return Fit(descent.thetas[-1], descent.costs[-1], diverges=descent.diverges)
        steps = int(close[0]) + 1

        def descend_that_far() -> None:
            theta = np.zeros(2)
            for _ in range(steps):
                theta = update(theta, self.X, self.y, descent.rate)

        return Fit(descent.thetas[-1], descent.costs[-1], steps, _best_time(descend_that_far))

    def time_solver(self, solve: Callable[[Floats, Floats], Floats]) -> Fit:
        theta = solve(self.X, self.y)
        if (reached := self.cost(theta)) > self.goal:
            return Fit(theta, reached)
        return Fit(theta, reached, 1, _best_time(partial(solve, self.X, self.y)))

    def time_sgd_as_ours(self, descent: Descent, ours: Fit) -> Fit:
        """The same arithmetic: it settles, comes close or diverges at the same pass as ours."""
        if descent.diverges:
            return ours
        passes = int(np.diff(descent.thetas, axis=0).any(axis=1).sum()) or 1
        settings = {"learning_rate": "constant", "eta0": descent.rate, "shuffle": False}
        settings |= {"tol": None, "max_iter": passes}
        return self.time_sgd(settings, [ours.steps] if ours.steps else [])

    def time_sgd(self, settings: dict[str, Any], tries: list[int] | None = None) -> Fit:
        """It cannot be watched between passes, so it is run again for each number of them."""
        theta, passes = _sgd(self.X, self.y, **settings)
        for steps in range(1, passes + 1) if tries is None else tries:
            rerun = partial(_sgd, self.X, self.y, **(settings | {"tol": None, "max_iter": steps}))
            if self.cost(rerun()[0]) <= self.goal:
                return Fit(theta, self.cost(theta), steps, _best_time(rerun))
        return Fit(theta, self.cost(theta), diverges=bool(abs(theta).max() > BLOWN_UP))


def _linear_regression(X: Floats, y: Floats) -> Floats:
    return LinearRegression(fit_intercept=False).fit(X, y).coef_


def _sgd(X: Floats, y: Floats, **settings: Any) -> tuple[Floats, int]:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = SGDRegressor(penalty=None, fit_intercept=False, **settings).fit(X, y)
    return model.coef_, model.n_iter_


def _best_time(call: Callable[[], object]) -> float:
    """Every caller has made the call before, so nothing here compiles."""
    samples = [timeit.timeit(call, number=1)]
    while len(samples) < 25 and sum(samples) < _TIMING_SECONDS:
        samples.append(timeit.timeit(call, number=1))
    return min(samples)
