"""The regression study in words and numbers."""

import math

from impls._arrays import Floats
from vecladder.report.tables import PrintedTable
from vecladder.study.regression import figures
from vecladder.study.regression.data import Points
from vecladder.study.regression.experiments import (
    BATCH_LIMIT,
    CLOSE_ENOUGH,
    PATH_ITERATIONS,
    RATES,
    SWEEP_UPDATES,
    Descent,
    Fit,
    RegressionStudy,
)
from vecladder.study.write_up import Section, WriteUp
from vecladder.units import duration

_CLOSE = f"within {CLOSE_ENOUGH:.1%} of the optimal cost"


def write_up(points: Points, outcome: RegressionStudy) -> WriteUp:
    intercept, slope = _line(outcome, outcome.optimum.theta)
    term = f"- {slope[1:]}" if slope.startswith("-") else f"+ {slope}"
    return WriteUp(
        title="Least squares, three ways",
        subtitle=f"{points.y_name} against {points.x_name}: {len(points.xy):,} rows of "
        f"{points.source}.",
        answer=f"The best line is {points.y_name} = {intercept} {term} × {points.x_name}. "
        f"It explains {1 - 2 * outcome.optimum.cost:z.1%} of the variance.",
        warnings=[
            f"The {_too_large_a_rate(outcome, name, descent)}"
            for name, descent in outcome.descents.items()
            if descent.diverges or descent.ends_higher
        ],
        notes=points.notes,
        sections=[
            _moving_lines(points, outcome),
            _costs(outcome),
            _final_lines(points, outcome),
            _rates(outcome),
            _surface(outcome),
            _scikit_learn(outcome),
        ],
    )


def _moving_lines(points: Points, outcome: RegressionStudy) -> Section:
    rate = outcome.descents["batch"].rate
    thinned = f" The charts draw {figures.MOST_DOTS:,} rows picked at random; the fits use all."
    return Section(
        "1. The line as it moves",
        "Both columns are standardized to mean 0 and variance 1, and the line is θ₀ + θ₁x. From "
        f"θ=0, each descent makes {outcome.iterations:,} iterations at the learning rate "
        f"α={rate:g}: batch updates, or stochastic passes over the rows in order."
        + (thinned if len(points.xy) > figures.MOST_DOTS else ""),
        [figures.moving_line(points, outcome, *named) for named in outcome.descents.items()],
    )


def _costs(outcome: RegressionStudy) -> Section:
    def progress(fit: Fit) -> str:
        if fit.steps:
            return f"is {_CLOSE} at iteration {fit.steps:,}"
        return "diverges" if fit.diverges else f"does not come {_CLOSE}"

    finding = " ".join(
        f"{n.capitalize()} descent {progress(outcome.ours[n])}." for n in outcome.descents
    )
    last = outcome.iterations
    table = PrintedTable(
        ["iteration", *outcome.descents],
        [
            [f"{at:,}", *(_cost(descent.costs[at]) for descent in outcome.descents.values())]
            for at in sorted({0, last, *(10**power for power in range(len(str(last))))})
        ],
        "The cost is Σ error² / 2m, in standardized units.",
    )
    return Section("2. Cost against iteration", finding, [figures.cost_curves(outcome)], [table])


def _final_lines(points: Points, outcome: RegressionStudy) -> Section:
    return Section(
        "3. Three final lines",
        f"No line costs less than the normal equation's {_rounded(outcome.optimum.cost)}.",
        [figures.final_lines(points, outcome)],
        [_coefficients(outcome, outcome.ours)],
    )


def _rates(outcome: RegressionStudy) -> Section:
    first_unstable = int(RATES.searchsorted(BATCH_LIMIT))
    shown = {*range(0, len(RATES), 33), outcome.sweep_costs.argmin()}
    table = PrintedTable(
        ["α", "cost", ""],
        [
            [
                f"{RATES[at]:.3g}",
                _cost(outcome.sweep_costs[at]),
                "diverges" if at >= first_unstable else "",
            ]
            for at in sorted({*map(int, shown), first_unstable - 1, first_unstable})
        ],
        f"The cost after {SWEEP_UPDATES} batch updates, at some of the rates.",
    )
    return Section(
        "4. The learning rate",
        f"Of {len(RATES)} rates from {RATES[0]:g} to {RATES[-1]:g}, "
        f"α={RATES[outcome.sweep_costs.argmin()]:.3g} has the lowest cost after {SWEEP_UPDATES} "
        f"batch updates. Batch descent diverges above α={BATCH_LIMIT:g}. "
        + _good_rate(outcome, "batch"),
        [figures.rate_curve(outcome)],
        [table],
    )


def _surface(outcome: RegressionStudy) -> Section:
    table = PrintedTable(
        ["descent", "α", "θ₀", "θ₁", "cost"],
        [
            [
                name,
                f"{path.rate:g}",
                *(_diverges(3) if path.diverges else _end(path.thetas[-1], path.costs[-1])),
            ]
            for name, path in outcome.paths.items()
        ],
        f"Where each path ends, after {PATH_ITERATIONS:,} iterations.",
    )
    finding = (
        "On standardized data the cost is a round bowl, so batch descent goes straight down it. "
        "Stochastic descent at a constant rate ends where the last rows pull it."
    )
    for name, path in outcome.paths.items():
        if path.diverges:
            finding += f" Here {_too_large_a_rate(outcome, name, path)}"
    return Section("5. The cost surface", finding, [figures.contours(outcome)], [table])


def _scikit_learn(outcome: RegressionStudy) -> Section:
    times_table = PrintedTable(
        ["method", "iterations", f"time to {CLOSE_ENOUGH:.1%}"],
        [
            [name, f"{fit.steps:,}", duration(fit.seconds)]
            if fit.seconds is not None
            else [name, "diverges" if fit.diverges else "", "not reached"]
            for name, fit in (outcome.ours | outcome.theirs).items()
        ],
        f"What it takes to come {_CLOSE}, before the method stops. "
        "Each time is the best of up to 25, on standardized data and without "
        "compilation. Ours are the hand-tuned numba_jit rungs.",
    )
    return Section(
        "6. Against scikit-learn",
        f"StandardScaler's values differ from ours by at most {outcome.scaler_difference:.1g}. "
        "SGDRegressor runs with no penalty: once as ours, at our constant rate and in row order, "
        "and once with its default falling rate, shuffling and stopping rule."
        + (
            " Since ours diverges, the first is not run."
            if outcome.ours["stochastic"].diverges
            else ""
        ),
        tables=[_coefficients(outcome, outcome.theirs), times_table],
    )


def _coefficients(outcome: RegressionStudy, fits: dict[str, Fit]) -> PrintedTable:
    def cells(fit: Fit) -> list[str]:
        return [*_line(outcome, fit.theta), *_end(fit.theta, fit.cost)]

    return PrintedTable(
        ["method", "intercept", "slope", "θ₀", "θ₁", "cost"],
        [[name, *(_diverges(5) if fit.diverges else cells(fit))] for name, fit in fits.items()],
        "Intercept and slope are in the original units; θ and cost are in standardized ones.",
    )


def _end(theta: Floats, cost: float) -> list[str]:
    return [*(f"{value:z.6f}" for value in theta), _cost(cost)]


def _diverges(cells: int) -> list[str]:
    return ["diverges", *[""] * (cells - 1)]


def _too_large_a_rate(outcome: RegressionStudy, name: str, descent: Descent) -> str:
    fault = "diverges" if descent.diverges else "ends at a higher cost than it began with"
    return f"{name} descent {fault} at α={descent.rate:g}. {_good_rate(outcome, name)}"


def _cost(cost: float) -> str:
    return _rounded(cost) if math.isfinite(cost) else "overflow"


def _good_rate(outcome: RegressionStudy, name: str) -> str:
    if math.isnan(rate := outcome.largest_good_rate[name]):
        return f"It settles near the best line at no rate tried, down to {RATES[0]:g}."
    return f"The largest rate tried at which it settles near the best line is α={rate:.3g}."


def _line(outcome: RegressionStudy, theta: Floats) -> list[str]:
    """Intercept and slope. Far from x=0 their terms cancel, so they get more digits."""
    intercept, slope = outcome.line(theta)
    cancelling = max(abs(intercept), abs(slope * outcome.mean[0])) / outcome.std[1]
    digits = min(5 + math.ceil(math.log10(max(cancelling, 10))), 17)
    return [_rounded(intercept, digits), _rounded(slope, digits)]


def _rounded(value: float, digits: int = 6) -> str:
    return f"{value:z#.{digits}g}".removesuffix(".")
