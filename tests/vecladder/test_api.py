import inspect

import numpy as np
import pytest

import vecladder
from vecladder.results.store import read_results
from vecladder.settings import INPUT_KINDS


def setup(n, rng):
    return (rng.normal(size=n),)


def test_compare_takes_lambdas_and_its_result_prints_displays_and_saves(tmp_path, capsys):
    functions = [lambda x: [v * v for v in x], lambda x: print("noise") or x * x, np.abs]
    result = vecladder.compare(functions, setup=setup, sizes=[10, 100], budget=0.1, threads=1)
    assert result.verdicts == {"lambda #1": "agree", "lambda #2": "agree", "absolute": "disagree"}
    assert capsys.readouterr().out == ""
    assert "speed-up" in str(result) and "disagree" in str(result)
    assert "data:image" in result._repr_html_() or "<svg" in result._repr_html_()
    assert result.to_dataframe().groupby("rung")["speedup"].count().to_dict() == {
        "lambda #1": 2,
        "lambda #2": 2,
        "absolute": 0,
    }
    assert result.save(tmp_path) == tmp_path / "index.html"
    assert read_results(tmp_path / "results.json") == result.results


def test_assert_agree_explains_a_failure_and_refuses_an_empty_proof():
    vecladder.assert_agree([sum, np.sum], setup=setup, sizes=[50])
    with pytest.raises(AssertionError, match=r"smallest failing size found: n=2.*"):
        vecladder.assert_agree([sum, np.mean], setup=setup, sizes=[1, 2, 3])
    with pytest.raises(AssertionError, match="inconclusive"):
        vecladder.assert_agree([lambda x: None] * 2, setup=setup, sizes=[3])


@pytest.mark.parametrize(
    "arguments",
    [([sum], setup), ([sum, 3], setup), ([sum, sum], None), ([sum, sum], setup, [0.5])],
)
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=r"two functions|setup must|sizes must"):
        vecladder.compare(*arguments)


def test_data_that_is_already_there_is_one_input_and_stays_as_it_was():
    def loop(x, *, power):
        return [value**power for value in x]

    def in_place(x, power):
        x **= power
        return x

    data = np.arange(1.0, 500)
    functions = {"loop": loop, "fast": lambda x, power: x**power, "in_place": in_place}
    result = vecladder.compare(functions, args=(data,), kwargs={"power": 3}, budget=0.2)
    assert result.verdicts == {"loop": "agree", "fast": "agree", "in_place": "disagree"}
    fast = result.results.ladders[0].rungs[1]
    assert len(fast.points) == 1 and fast.exponent is None and "n=" not in str(result)
    assert data[1] == 2


def test_only_the_sizes_given_are_asked_of_setup():
    asked = set()
    functions, options = [sum, np.sum], {"budget": 0.05, "only_these_sizes": True}
    vecladder.compare(functions, lambda n, rng: asked.add(n) or rng.random(n), [300], **options)
    assert asked == {300}


def test_every_combination_of_params_is_checked():
    def typed(n, rng, dtype):
        return (rng.integers(100, 120, n).astype(dtype),)

    functions, params = (
        [lambda x: 3 * x.astype(int), lambda x: 3 * x],
        {"dtype": ["int64", "uint8"]},
    )
    with pytest.raises(AssertionError, match=r"(?s)dtype=uint8.*wrap-around") as failure:
        vecladder.assert_agree(functions, typed, [5], params=params, check_never=INPUT_KINDS)
    assert "dtype=int64" not in str(failure.value)


def test_a_prepared_function_gets_its_own_arguments_and_their_time_is_apart():
    functions = {"array": np.sum, "list": lambda values, start: sum(values, start)}
    prepare = {"list": lambda x: (x.tolist(), 0.0)}
    result = vecladder.compare(functions, setup, [50], prepare=prepare, budget=0.05)
    array, listed = result.results.ladders[0].rungs
    assert listed.at(50).prepare_seconds > 0 and array.at(50).prepare_seconds is None


def test_compare_documents_every_parameter():
    for name in inspect.signature(vecladder.compare).parameters:
        assert f"\n    {name}: " in inspect.getdoc(vecladder.compare)
