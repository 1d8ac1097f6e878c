import subprocess
import sys

import pytest

from tests.vecladder.report.made_up import ladder, spoil
from vecladder.report.answer import answer
from vecladder.results.model import LadderResult


def test_names_the_rung_its_size_and_its_memory():
    assert answer(ladder()) == (
        "Use numba_jit from n=1,000; at n=100, full_numpy is faster. "
        "At n=10,000 it takes 130 µs and 320 kB, against 1.01 ms and 240 kB for full_numpy. "
        "It is 769× as fast as python_loops. "
        "Compiling takes 2 s, repaid after 2,286 calls at n=10,000."
    )


def test_a_speedup_is_quoted_only_where_the_reference_ran():
    assert "At n=1,000 it is 250× as fast as python_loops." in answer(ladder(reference_until=1000))


@pytest.mark.parametrize(
    ("rewrite", "sizes", "advice"),
    [
        ((0, 1e-7), [10, 100], "Use rewrite at every size measured."),
        ((0, 1e-7), [10], "Use rewrite."),
        ((1e-4, 1e-7), [10, 1000], "Use rewrite from n=1,000; at n=10, loop is faster."),
        ((0, 1e-5), [10, 100], "Keep loop: no rung is clearly faster."),
        ((0, 0.99e-6), [10, 100], "Keep loop: no rung is clearly faster."),
    ],
)
def test_advice(rewrite, sizes, advice):
    assert answer(ladder(costs={"loop": (0, 1e-6), "rewrite": rewrite}, sizes=sizes)).startswith(
        advice
    )


def test_a_lead_within_the_noise_does_not_decide():
    costs = {"loop": (0, 1e-3), "steady": (0, 1e-6), "lucky": (1e-4, 0.98e-6)}
    said = answer(ladder(costs=costs))
    assert said.startswith("Use steady at every size measured.")
    assert "for lucky (the times' intervals overlap)" in said


def test_a_rung_that_ran_alone_says_so():
    made = ladder(costs={"loop": (0, 1e-6), "rewrite": (0, 1e-5)}, reference_until=100)
    assert answer(made) == (
        "Use rewrite from n=1,000; at n=100, loop is faster. "
        "At n=10,000 it takes 100 ms and 160 kB (no other rung ran at that size)."
    )


def test_a_wrong_rung_is_never_advised_even_if_it_has_times():
    made = ladder()
    made.rungs[3].verdict = "disagree"
    said = answer(made)
    assert said.startswith("Use full_numpy")
    assert said.endswith("Do not use numba_jit: it disagrees.")
    assert said.count("numba_jit") == 1


def test_with_nothing_to_compare():
    made = ladder()
    for rung in made.rungs[1:]:
        spoil(rung, "error")
    assert answer(made).startswith("Keep python_loops: no other rung was timed.")
    spoil(made.rungs[0], "inconclusive")
    assert answer(made).startswith("Nothing was timed. The check of python_loops is inconclusive.")
    assert answer(LadderResult("x", problem="no setup")).endswith("could not be run: no setup")


def test_imports_nothing_heavy():
    code = "import sys, vecladder.report.answer; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "jinja2", "numba"} & set(loaded)
