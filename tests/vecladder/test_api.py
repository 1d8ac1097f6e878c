import numpy as np
import pytest

import vecladder
from vecladder.results.store import read_results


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
