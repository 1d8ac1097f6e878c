"""Results that differ and are equally right: in form, and in their random numbers."""

import random

import numba
import numpy as np
import pytest

from tests.vecladder.check.pairs import checked, integers, normal
from vecladder.load.ladder import CheckOptions
from vecladder.settings import INPUT_KINDS

RANDOM = CheckOptions(random=True)


def verdicts(result):
    return [rung.verdict for rung in result.rungs[1:]]


def test_a_canonical_form_accepts_any_order_of_ties_and_nothing_else():
    functions = [
        lambda x: np.argsort(x, kind="stable"),
        lambda x: len(x) - 1 - np.argsort(x[::-1], kind="stable"),
        lambda x: np.argsort(-x),
    ]
    check = CheckOptions(never=INPUT_KINDS, canonical=lambda order, x: (x[order], np.sort(order)))
    assert verdicts(checked(functions, integers(0, 5), (40,), check)) == ["agree", "disagree"]
    assert "CHECK_CANONICAL" in checked(functions, integers(0, 5), (40,)).rungs[1].failure.cause


def test_the_same_draws_from_the_global_generators_agree_undeclared():
    def loop(x):
        return np.array([v + np.random.random() + random.random() for v in x])

    def fast(x):
        return x + np.random.random(len(x)) + [random.random() for _ in x]

    @numba.njit
    def compiled(x):
        return np.array([v + np.random.random() + random.random() for v in x])

    assert verdicts(checked([loop, fast, compiled], normal(), (7,))) == ["agree", "agree"]


def walk(n, rng):
    position, path = 0.0, []
    for _ in range(n):
        position += rng.normal()
        path.append(position)
    return path


def test_distributions_are_compared_when_declared():
    functions = {
        "loop": walk,
        "backwards": lambda n, rng: rng.normal(size=n)[::-1].cumsum(),
        "wider": lambda n, rng: rng.normal(0, 1.4, n).cumsum(),
        "no memory": lambda n, rng: rng.normal(size=n) * np.arange(1, n + 1) ** 0.5,
    }
    result = checked(functions, lambda n, rng: (n, rng), (20,), RANDOM)
    assert verdicts(result) == ["agree", "disagree", "disagree"]
    assert "standard deviations of one run would have been seen" in result.notes[0]
    assert result.tolerance == "distribution"


@pytest.mark.parametrize(("shift", "verdict"), [(0, "agree"), (0.1, "disagree")])
def test_a_seed_among_the_arguments_and_results_of_random_length(shift, verdict):
    def draw(n, seed, offset):
        values = np.random.default_rng(seed + offset).random(n)
        return values[values > 0.5 + offset * shift]

    functions = [lambda n, seed: draw(n, seed, 0), lambda n, seed: draw(n, seed, 1)]
    result = checked(functions, lambda n, rng: (n, int(rng.integers(2**40))), (50,), RANDOM)
    assert verdicts(result) == [verdict]


@pytest.mark.parametrize(
    ("loop", "fast"),
    [
        (lambda n, rng: rng.random((n, 3)), lambda n, rng: rng.random((3, n))),
        (lambda n, rng: {"heads": rng.random()}, lambda n, rng: {"tails": rng.random()}),
        (lambda n, rng: (rng.random(n), rng.random(n)), lambda n, rng: (rng.random(n),) * 2),
    ],
    ids=["shape", "keys", "one draw twice"],
)
def test_form_and_dependence_count_among_random_results(loop, fast):
    assert verdicts(checked([loop, fast], lambda n, rng: (n, rng), (20,), RANDOM)) == ["disagree"]
