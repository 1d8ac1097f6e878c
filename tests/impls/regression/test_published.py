"""Every rung against answers that others have published or computed."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.preprocessing import StandardScaler

from impls.regression import (
    batch_update,
    cost,
    cost_surface,
    normal_equation,
    predict,
    rate_sweep,
    standardize,
    stochastic_update,
)

NIST_DIGITS = {"Wampler5": 5, "Filip": 7, "Wampler4": 7, "Wampler1": 8, "Wampler3": 8}
NIST_DIGITS |= dict.fromkeys(["Norris", "Pontius", "NoInt1", "NoInt2", "Longley", "Wampler2"], 10)


def with_ones(features):
    return np.column_stack([np.ones(len(features)), features])


@pytest.fixture
def houses(shared):
    return np.loadtxt(shared / "data/portland/houses.csv", delimiter=",")


@pytest.fixture
def portland(houses, rung):
    Z = rung(standardize)(houses)[0]
    return with_ones(Z[:, 0]), Z[:, 2]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", NIST_DIGITS)
def test_nist_certified_digits(rung, shared, name, order):
    lines = (shared / f"data/nist/{name}.dat").read_text().splitlines()
    found = re.findall(r"^\s*B(\d+)\s+(\S+)", "\n".join(lines[:60]), re.MULTILINE)
    powers, certified = np.array(found, dtype=float).T
    data = np.loadtxt(lines[60:])
    X = with_ones(data[:, 1:]) if name == "Longley" else data[:, 1:] ** powers
    theta = rung(normal_equation)(np.asarray(X, order=order), data[:, 0])
    assert_allclose(theta, certified, rtol=10.0 ** -NIST_DIGITS[name])


@pytest.mark.parametrize(
    ("features", "published"), [(1, [71.27, 0.1345]), (2, [89.60, 0.1392, -8.738])]
)
def test_cs229_coefficients(rung, houses, features, published):
    theta = rung(normal_equation)(with_ones(houses[:, :features]), houses[:, 2] / 1000)
    assert [float(f"{value:.4g}") for value in theta] == published


@pytest.mark.parametrize(
    ("ladder", "expected"),
    [(batch_update, [0, 0.839484, 0.134618]), (stochastic_update, [-0.004163, 0.843551, 0.134572])],
)
def test_portland_descent(rung, portland, ladder, expected):
    theta = np.zeros(2)
    for _ in range(800):
        theta = rung(ladder)(theta, *portland, 0.005)
    assert_allclose([*theta, rung(cost)(theta, *portland)], expected, rtol=0, atol=5e-7)


def test_portland_optimum(rung, portland):
    theta = rung(normal_equation)(*portland)
    assert_allclose([*theta, rung(cost)(theta, *portland)], [0, 0.854988, 0.134498], atol=5e-7)
    surface = rung(cost_surface)([-0.004163, 0], [0.839484, 0.843551, 0.854988], *portland)
    assert_allclose(surface[[1, 0, 1], [0, 1, 2]], [0.134618, 0.134572, 0.134498], atol=5e-7)


def test_portland_diverges_above_a_rate_of_two(rung, portland):
    alphas = np.geomspace(1e-5, 10, 100)
    assert ((rung(rate_sweep)(alphas, *portland, 10) > 0.5) == (alphas > 2)).all()
    assert_allclose(rung(rate_sweep)([0.005], *portland, 800), [0.134618], atol=5e-7)


def test_standard_scaler(rung):
    X = with_ones(load_diabetes(scaled=False).data)
    scaler = StandardScaler().fit(X)
    Z, mean, std = rung(standardize)(X)
    assert_allclose(Z, scaler.transform(X), rtol=0, atol=1e-13)
    assert_allclose([mean, std], [scaler.mean_, scaler.scale_], rtol=1e-13)


def test_linear_regression(rung):
    features, y = load_diabetes(return_X_y=True, scaled=False)
    model = LinearRegression().fit(features, y)
    theta = rung(normal_equation)(with_ones(features), y)
    assert_allclose(theta, [model.intercept_, *model.coef_], rtol=1e-11)
    assert_allclose(rung(predict)(theta, with_ones(features)), model.predict(features), rtol=1e-12)


def test_sgd_regressor(rung):
    X, y = load_diabetes(return_X_y=True)
    X, y = X / X.std(axis=0), y / y.std()
    model = SGDRegressor(
        penalty=None,
        fit_intercept=False,
        learning_rate="constant",
        eta0=0.01,
        shuffle=False,
        tol=None,
        max_iter=3,
    )
    theta = np.zeros(X.shape[1])
    for _ in range(3):
        theta = rung(stochastic_update)(theta, X, y, 0.01)
    assert_allclose(theta, model.fit(X, y).coef_, rtol=0, atol=1e-14)
