"""Twenty slow rewrites, each with its cause and the line at fault, and ten good ones.

The labels are model-labelled. The line at fault ends in `# here`.
"""

import math

import numpy as np
import pandas as pd

SLOW, GOOD = {}, {}


def slow(cause, setup):
    def listed(function):
        SLOW[function.__name__] = (function, setup, cause)
        return function

    return listed


def good(setup):
    def listed(function):
        GOOD[function.__name__] = (function, setup)
        return function

    return listed


def vector(n, rng):
    return (rng.uniform(1, 2, n),)


def rows(n, rng):
    return (rng.normal(size=(n, 20)),)


def rows32(n, rng):
    return (rng.normal(size=(n, 20)).astype(np.float32),)


def frame(n, rng):
    shops = np.array([f"shop {i}" for i in range(n // 10 + 1)])
    columns = {"shop": rng.choice(shops, n), "price": rng.random(n), "count": rng.integers(1, 9, n)}
    return (pd.DataFrame(columns),)


def points_and_centres(n, rng):
    return rng.normal(size=(n, 30)), rng.normal(size=(40, 30))


def _huber(value):
    return 0.5 * value**2 if abs(value) < 1.5 else 1.5 * (abs(value) - 0.75)


# Python runs once for each element or row.


@slow("calls", vector)
def vectorize(x):
    return np.vectorize(_huber)(x)  # here


@slow("calls", vector)
def frompyfunc(x):
    each = np.frompyfunc(_huber, 1, 1)
    return each(x).astype(float)  # here


@slow("calls", rows)
def along_an_axis(X):
    centred = X - X.mean(axis=0)
    return np.apply_along_axis(np.linalg.norm, 1, centred)  # here


@slow("calls", frame)
def apply_to_rows(df):
    return df.apply(lambda row: row["price"] * row["count"], axis=1)  # here


@slow("calls", frame)
def apply_to_groups(df):
    groups = df.groupby("shop")["price"]
    return groups.transform(lambda prices: prices - prices.mean())  # here


@slow("calls", vector)
def rolling_apply(x):
    return pd.Series(x).rolling(5).apply(np.ptp, raw=True)  # here


@slow("objects", vector)
def vectorize_a_builtin(x):
    return np.vectorize(math.erf)(x)  # here


@slow("objects", lambda n, rng: (rng.random(n).astype(object),))
def object_array(x):
    return (x * x + 1).astype(float)  # here


@slow("objects", frame)
def mixed_frame_to_numpy(df):
    values = df.to_numpy()  # here
    return (values[:, 1] * values[:, 2]).astype(float)  # here


@slow("objects", vector)
def through_a_list(x):
    return np.array(list(map(math.sqrt, x.tolist())))  # here


@slow("loop", rows)
def comprehension(X):
    return np.array([row @ row for row in X])  # here


@slow("calls", vector)
def builtin_sum(x):
    return sum(x * x)  # here


# A temporary far larger than the arguments and the result.


@slow("temporary", points_and_centres)
def broadcast_distances(X, centres):
    differences = X[:, None, :] - centres[None, :, :]  # here
    return np.einsum("nkd,nkd->nk", differences, differences).argmin(axis=1)


@slow("temporary", rows)
def diagonal_matrix(X):
    weights = X[:, 0] ** 2
    return X.T @ np.diag(weights) @ X  # here


@slow("temporary", rows)
def diagonal_of_a_product(X):
    return np.diag(X @ X.T).copy()  # here


@slow("temporary", vector)
def ranks_by_comparison(x):
    return (x[:, None] > x).sum(axis=1)  # here


# float32 becomes float64.


@slow("float64", rows32)
def numpy_scalar(X):
    scale = 1 / np.sqrt(X.shape[1])
    return np.tanh(X * scale)  # here


@slow("float64", rows32)
def default_weights(X):
    weights = np.linspace(0, 1, X.shape[1])
    return X @ weights  # here


@slow("float64", rows32)
def integer_factors(X):
    return np.exp(X / np.arange(1, 21))  # here


@slow("float64", rows32)
def default_accumulator(X):
    total = np.zeros(X.shape)  # here
    for power in (1, 2, 3):
        total += X**power  # here
    return total


@good(vector)
def where(x):
    return np.where(abs(x) < 1.5, 0.5 * x**2, 1.5 * (abs(x) - 0.75))


@good(points_and_centres)
def distances_by_product(X, centres):
    return ((centres**2).sum(axis=1) - 2 * X @ centres.T).argmin(axis=1)


@good(points_and_centres)
def distances_in_blocks(X, centres):
    nearest = np.empty(len(X), int)
    for start in range(0, len(X), 128):
        block = X[start : start + 128, None, :] - centres
        nearest[start : start + 128] = np.einsum("nkd,nkd->nk", block, block).argmin(axis=1)
    return nearest


@good(frame)
def group_means(df):
    return df["price"] - df.groupby("shop")["price"].transform("mean")


@good(frame)
def apply_to_columns(df):
    return df[["price", "count"]].apply(lambda column: column / column.max())


@good(rows32)
def float32_throughout(X):
    return np.tanh(X * 0.25) @ np.linspace(0, 1, 20, dtype=np.float32)


@good(rows32)
def float64_sums(X):
    return X - X.mean(axis=0, dtype=np.float64).astype(np.float32)


@good(rows)
def large_result(X):
    return X[:2000] @ X[:2000].T


@good(rows)
def few_steps_of_descent(X):
    theta = np.ones(20)
    for _ in range(60):
        theta -= 0.1 * X.T @ (X @ theta) / len(X)
    return theta


@good(vector)
def vectorize_a_small_table(x):
    table = np.vectorize(_huber)(np.linspace(1, 2, 16))
    return table[((x - 1) * 15).astype(int)]
