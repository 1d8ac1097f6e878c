import sys

import numpy as np
import pytest

from tests.command_line import FAST, HEADER, LOOP, write_ladder
from vecladder.errors import UsageError
from vecladder.load.file import load_ladder
from vecladder.load.inputs import Inputs
from vecladder.load.targets import built_in_files, ladder_files


@pytest.fixture(autouse=True)
def forget_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]


def test_only_the_files_own_functions_that_take_the_arguments_are_rungs(tmp_path):
    write_ladder(tmp_path, "def twice(x): return 2 * x", name="sibling.py")
    others = """
        import functools, numba
        from copy import deepcopy
        from sibling import twice
        exp = np.exp
        FOUR = twice(exp(0))
        def scale(x, factor): return x * factor
        def _private(x): return x
        def main(argv=None): pass
        def show(x): print(x)
        class Model: pass
        compiled = numba.njit(fast)
        bound = functools.partial(scale, factor=2)
        if __name__ == "__main__":
            raise SystemExit
    """
    ladder = load_ladder(write_ladder(tmp_path, HEADER, LOOP, FAST, others))
    assert list(ladder.rungs) == ["loop", "fast", "show", "compiled", "bound"]
    assert ladder.notes == [
        "scale is not a rung: it cannot take setup's 1 argument(s)",
        "deepcopy is imported, and no rung uses it. If it is one, name it in __all__",
    ]


def test_all_picks_and_orders_the_rungs_and_constants_are_read(tmp_path):
    constants = (
        "__all__ = ['fast', 'loop']; SIZES = [1e3, 10]; MAX_SIZE = {'loop': 10}; CHECK_RTOL = 0.5"
    )
    ladder = load_ladder(write_ladder(tmp_path, HEADER, LOOP, FAST, constants))
    assert (list(ladder.rungs), ladder.sizes) == (["fast", "loop"], (10, 1000))
    assert (ladder.max_size, ladder.tolerance.rtol) == ({"loop": 10}, 0.5)


def test_a_file_in_a_package_can_import_relatively(tmp_path):
    write_ladder(tmp_path, "FACTOR = 2", name="package/__init__.py")
    fast = "from . import FACTOR\ndef fast(x): return FACTOR * x"
    ladder = load_ladder(write_ladder(tmp_path, HEADER, LOOP, fast, name="package/a.py"))
    assert ladder.rungs["fast"].call(3) == 6


def test_a_file_named_like_a_module_does_not_replace_it(tmp_path):
    import random

    load_ladder(write_ladder(tmp_path, HEADER, LOOP, FAST, name="random.py"))
    assert sys.modules["random"] is random


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (["def loop(x:"], "syntax error in .*, line 1"),
        ([LOOP, FAST], "has no setup"),
        ([HEADER, LOOP], "has only loop"),
        (["import missing_module"], "No module named 'missing_module'"),
        (["def setup(n, rng): pass", LOOP, FAST], "setup returned nothing"),
        ([HEADER, LOOP, FAST, "__all__ = ['loop', 'typo']"], "__all__ names typo"),
        ([HEADER, LOOP, FAST, FAST], "fast is defined on line"),
        ([HEADER, LOOP, FAST, "def faster(x, out): return x"], "faster looks like a rung"),
        ([HEADER, LOOP, FAST, "faster = np.square"], "whether faster is a rung"),
        ([HEADER, LOOP, FAST, "from scipy.special import softmax"], "whether softmax is a rung"),
        (
            [HEADER, LOOP, FAST, "faster = np.square\ndef test_it(): faster(1)"],
            "whether faster is a rung",
        ),
        ([HEADER, LOOP, FAST, "PARAMS = {'d': [1, 2]}"], "key 'd', which setup does not take"),
        ([HEADER, LOOP, FAST, "CHECK_ALSO = 'tie'"], "CHECK_ALSO has 'tie'; it takes ties, "),
        ([HEADER, LOOP, FAST, "PREPARE = {'fast': 1}"], "PREPARE must hold functions"),
        ([HEADER, LOOP, FAST, "SIZES = [0]"], "SIZES must list whole numbers"),
        ([HEADER, LOOP, FAST, "MAX_SIZE = {'lop': 3}"], "MAX_SIZE has the key 'lop'"),
        ([HEADER, LOOP, FAST, "WORK = {'bytes': 8}"], "WORK must hold functions"),
    ],
)
def test_a_file_that_is_no_ladder_gets_a_plain_message(tmp_path, parts, message):
    with pytest.raises(UsageError, match=message) as refusal:
        load_ladder(write_ladder(tmp_path, *parts))
    assert "vecladder/load" not in str(refusal.value)


def test_targets_are_names_families_files_and_folders(tmp_path):
    ladder = write_ladder(tmp_path, HEADER, LOOP, FAST, name="deep/a.py")
    write_ladder(tmp_path, FAST, name="helper.py")
    assert ladder_files([str(tmp_path), str(ladder)]) == [ladder]
    assert {file.parent.name for file in ladder_files(["regression"])} == {"regression"}
    assert [file.resolve() for file in ladder_files([])] == built_in_files()
    assert ladder_files([])[0].stem == "e_step"
    with pytest.raises(UsageError, match="e_stepp is not"):
        ladder_files(["e_stepp"])


def test_fresh_arguments_keep_strides_overlaps_and_flags():
    def setup(n, rng):
        base, locked = rng.normal(size=(n, 4)), np.arange(3.0)
        locked.flags.writeable = False
        return base, base[::-1, 1], locked

    inputs = Inputs(setup, 5, seed=0)
    base, column, locked = inputs.fresh()
    assert np.array_equal(column, inputs.original[1]) and column.strides == (-32,)
    assert np.shares_memory(base, column) and not np.shares_memory(base, inputs.original[0])
    assert not locked.flags.writeable


def test_fresh_lists_are_new_and_keep_their_shared_rows():
    row = [0.0, 1.0]
    table, flat = Inputs(lambda n: ([row] * n, row), 2, seed=0).fresh()
    flat[0] = 5.0
    assert table == [[5.0, 1.0]] * 2 and row == [0.0, 1.0]


def test_a_setup_on_the_global_generator_repeats_and_leaves_it_alone():
    np.random.seed(1)
    first, second = (Inputs(lambda n: np.random.rand(n), 3, seed=4).original for _ in range(2))
    assert np.array_equal(first, second)
    assert np.random.rand() == np.random.RandomState(1).rand()
