import re
import subprocess
import sys

import pytest

from tests.vecladder.report.made_up import differ, e_step, ladder, pair, point, single_input, spoil
from vecladder.measure.derive import derive
from vecladder.report.answer import answer, sentences
from vecladder.report.facts import preparing
from vecladder.results.model import LadderResult, Tolerance


def test_names_the_rung_its_size_its_memory_and_its_compiling():
    assert sentences(ladder()) == [
        "Use numba_jit from n=1,000; at n=100, full_numpy is faster.",
        "It agrees with python_loops within rounding; its largest error is 3.0e-16.",
        "It is 769× as fast as python_loops at n=10,000: "
        "130 µs and 320 kB against 100 ms and 80 kB.",
        "Its closest rival, full_numpy, takes 1.01 ms and 240 kB.",
        "Compiling takes 2 s at n=1, repaid after 2,286 calls at n=10,000.",
    ]


def test_a_speedup_is_quoted_only_where_the_reference_ran():
    said = answer(ladder(until={"python_loops": 1000}))
    assert "250× as fast as python_loops at n=1,000" in said
    assert "It takes 130 µs and 320 kB at n=10,000." in said


@pytest.mark.parametrize(
    ("rewrite", "sizes", "until", "advice"),
    [
        ((0, 1e-7), [10, 100], {}, "Use rewrite at every size measured."),
        ((0, 1e-7), [10], {}, "Use rewrite."),
        ((1e-4, 1e-7), [10, 1000], {}, "Use rewrite from n=1,000; at n=10, loop is faster."),
        ((0, 1e-5), [10, 100], {}, "Keep loop: no other rung is clearly faster."),
        ((0, 0.99e-6), [10, 100], {}, "Keep loop: no other rung is clearly faster."),
        ((0, 1e-5), [10, 100], {"loop": 10}, "Keep loop: no other rung is clearly faster."),
        ((0, 1e-7), [10, 20, 600], {"rewrite": 20}, "Use rewrite at every size at which it ran."),
    ],
)
def test_advice(rewrite, sizes, until, advice):
    assert sentences(pair(rewrite, sizes=sizes, until=until))[0] == advice


def test_a_lead_within_the_noise_does_not_decide():
    costs = {"loop": (0, 1e-3), "steady": (0, 1e-6), "lucky": (1e-4, 0.98e-6)}
    said = answer(ladder(costs=costs))
    assert said.startswith("Use steady at every size measured.")
    assert said.endswith("lucky, takes 9.9 ms and 240 kB: no clear difference.")


def test_rungs_that_beat_each_other_in_a_circle_are_judged_where_all_ran():
    costs = {"loop": (0, 1e-6), "early": (0, 1e-7), "late": (1e-3, 1e-9)}
    said = sentences(ladder(costs=costs, sizes=[10, 10**6], until={"loop": 10}))
    assert said[0] == "Use early up to n=10; at n=1,000,000, late is faster."


def test_an_ordinary_rung_comes_first_and_then_what_tuning_adds():
    said = sentences(e_step())
    assert said[0] == "Use full_numpy at every size measured."
    assert said[-2].startswith("numba_jit (hand-tuned) is 7.73× as fast as full_numpy")
    assert said[-1].startswith("Compiling takes 2 s")


def test_a_hand_tuned_rung_that_leads_only_at_small_sizes_is_not_denied_that_lead():
    made = ladder(costs={"loop": (0, 1e-5), "array": (1e-4, 1e-8), "tuned": (0, 1e-7)})
    made.rungs[2].hand_tuned = True
    assert sentences(made)[-1].endswith("is not clearly faster than array at n=10,000.")


def test_compiling_is_said_even_if_it_is_never_repaid():
    made = pair()
    for rung in made.rungs:
        rung.compile_seconds = 3.0
    derive(made)
    assert answer(made).endswith("Compiling takes 3 s.")


def test_a_loose_tolerance_follows_the_advice():
    made = pair(tolerance=Tolerance(rtol=1))
    made.rungs[1].points[0].error = 0.87
    assert sentences(made)[1].endswith("within rtol=1, atol=0; its largest error is 87%.")


def test_an_answer_of_zero_is_not_said_to_be_off_by_200_percent():
    made = pair()
    made.rungs[1].points[0].error = 2.0
    assert "within rounding; both results are only rounding around 0" in sentences(made)[1]


def test_a_difference_on_other_inputs_is_part_of_the_advice():
    made = ladder()
    differ(made.rungs[3])
    differ(made.rungs[2], "nan")
    said = sentences(made)
    assert said[0].startswith("Use numba_jit (which differs on ties) from n=1,000")
    assert (
        said[-2] == "If your data can be of a kind on which numba_jit differs, use partial_numpy."
    )
    assert said[-1] == "full_numpy differs on nan."


def test_an_unstable_point_gives_a_range():
    made = pair(sizes=[10])
    made.rungs[1].points = [point(10, 1e-6, scatter=2)]
    derive(made)
    assert re.search(r"It is [\d.]+× to [\d.]+× as fast .* 1 µs \(unstable\)", answer(made))


@pytest.mark.parametrize(
    ("seconds", "outcome"),
    [
        (2e-4, "is the fastest from n=1,000"),
        (9e-3, "does not clearly beat loop"),
        (1.0, "is slower than loop"),
    ],
)
def test_preparing_is_counted_apart(seconds, outcome):
    made = pair()
    for each in made.rungs[1].points:
        each.prepare_seconds = seconds
    assert answer(made).endswith(f"more at n=10,000; with that time included it {outcome}.")


def test_a_prepared_rung_that_another_beats_is_set_against_the_reference():
    made = ladder()
    for each in made.rungs[1].points:
        each.prepare_seconds = 2e-4
    assert preparing(made, made.rungs[1]).detail.endswith("beats python_loops from n=100")


def test_one_input_has_no_size():
    assert "10× as fast" in answer(single_input()) and "n=" not in answer(single_input())


def test_a_wrong_rung_is_never_advised_even_if_it_has_times():
    made = ladder()
    made.rungs[3].verdict = "disagree"
    said = answer(made)
    assert said.startswith("Use full_numpy")
    assert said.endswith("Do not use numba_jit: it disagrees.")
    assert said.count("numba_jit") == 1


def test_with_nothing_to_compare():
    assert answer(pair(until={"loop": 0})).startswith("No rung is advised")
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


def test_the_advice_starts_where_the_crossover_ends():
    made = pair((9e-5, 1e-7), sizes=[10, 100, 1000])  # a tie at n=100
    assert [(each.after, each.by) for each in made.crossovers] == [(10, 1000)]
    assert sentences(made)[0] == "Use rewrite from n=1,000; at n=10, loop is faster."
