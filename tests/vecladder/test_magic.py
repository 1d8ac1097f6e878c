"""In a real kernel, as Jupyter starts it."""

from functools import partial

import pytest

CELLS = {
    "load": "%load_ext vecladder",
    "define": """
import numpy as np, pandas as pd

df, w = pd.DataFrame({"a": np.arange(300.0)}), np.linspace(0, 1, 300)

def slow(df, w, power=1):
    return df.apply(lambda row: row.a ** power, axis=1).to_numpy() @ w

def fast(df, w, power=1):
    return df["a"].to_numpy() ** power @ w

def wrong(df, w, power=1):
    w[:] = 0
    return 0.0
""",
    "calls": "%compare slow(df, w, power=2); fast(df, w, power=2); wrong(df, w, power=2)",
    "expressions": "%%compare\nw.sum()\nsum({0: w}[0])",
    "kept": "found = _\nprint(w[-1], found.verdicts)",
    "explain": "%explain slow(df, w)",
    "one call": "%compare slow(df, w)",
    "unknown": "%compare slow(df, v); fast(df, v)",
    "no call": "%compare w = 1",
}


@pytest.fixture(scope="module")
def shown():
    """name of the cell → its outputs"""
    jupyter = pytest.importorskip("jupyter_client.manager")
    outputs = {name: [] for name in CELLS}

    def keep(name, message):
        if message["msg_type"] not in ("status", "execute_input"):
            outputs[name].append(message["content"])

    with jupyter.run_kernel() as kernel:
        for name, code in CELLS.items():
            kernel.execute_interactive(code, output_hook=partial(keep, name), timeout=120)
    return outputs


def test_calls_are_checked_and_timed(shown):
    assert shown["load"] == []
    (result,) = shown["calls"]
    words = " ".join(result["data"]["text/plain"].split())
    assert "fast agree" in words
    assert "wrong disagree" in words
    assert "speed-up" in result["data"]["text/html"]


def test_any_expressions_will_do_and_the_data_stay_as_they_were(shown):
    assert shown["kept"][0]["text"] == "1.0 {'w.sum()': 'agree', 'sum({0: w}[0])': 'agree'}\n"


def test_explain_finds_the_line_in_its_cell(shown):
    text = shown["explain"][0]["data"]["text/plain"]
    assert "Cell In[2]" in text
    assert "calls <lambda> 300 times" in text


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("one call", "at least two functions"),
        ("unknown", "name 'v' is not defined"),
        ("no call", "write only calls"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(shown, cell, message):
    text = "".join(output.get("text", "") for output in shown[cell])
    assert message in text
    assert "Traceback" not in str(shown[cell])
