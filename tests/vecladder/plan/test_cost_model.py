import pytest

from vecladder.plan.cost_model import CostModel


def model(costs):
    made = CostModel()
    for n, cost in costs.items():
        made.record(n, cost)
    return made


@pytest.mark.parametrize("pause", [0.001, 0.03])
def test_one_pause_is_not_taken_for_growth(pause):
    costs = model({64: 2e-6, 257: 2e-6, 1025: 3e-6})
    assert costs.is_surprising(4099, pause)
    costs.record(4099, pause)
    assert costs.expect(100_000) < 0.001


def test_jitter_at_the_smallest_sizes_is_not_taken_for_growth():
    assert model({2: 0.004, 3: 0.011}).expect(100) == pytest.approx(0.004)


def test_growth_that_a_second_size_bears_out_is_believed():
    costs = model({n: 1e-9 * n**2 for n in (100, 600, 2000, 4099)})
    assert costs.expect(100_000) == pytest.approx(10)
    assert not costs.is_surprising(100_000, 20)


def test_exponential_growth_is_believed_at_once():
    assert model({n: 1e-7 * 2**n for n in (3, 5, 8, 17)}).expect(33) > 0.5
