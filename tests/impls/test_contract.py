"""What holds for every built-in ladder. A new file under `impls` is tested with no edit here."""

import subprocess
import sys

import numpy as np
import pytest

from vecladder import assert_agree
from vecladder.check.outputs import argument_tree
from vecladder.check.pairing import identical
from vecladder.load.file import load_ladder
from vecladder.load.targets import BUILT_IN, built_in_files
from vecladder.settings import INPUT_KINDS

RUNGS = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]


@pytest.fixture(params=built_in_files(), ids=lambda file: file.stem)
def ladder(request):
    return load_ladder(request.param)


def calls(ladder, names=None):
    return {name: ladder.rungs[name].call for name in names or ladder.rungs}


def test_it_has_the_five_rungs_in_order_and_explains_them(ladder):
    assert [name for name in ladder.rungs if name in RUNGS] == RUNGS
    outline = ladder.outline().result
    assert outline.doc and all(rung.doc and rung.source for rung in outline.rungs)


def test_the_reference_runs_at_two_sizes_or_more(ladder):
    assert ladder.max_size.get("python_loops", np.inf) >= ladder.sizes[1]


def test_every_rung_agrees_with_the_loops(ladder):
    assert_agree(calls(ladder), ladder.setup, sizes=[1, 2, 7], check_never=INPUT_KINDS)


def test_the_top_rungs_agree_at_a_size_that_needs_threads(ladder):
    top = ["full_numpy", "numba_jit"]
    n = min(ladder.sizes[-2], *(ladder.max_size.get(name, np.inf) for name in top))
    assert_agree(calls(ladder, top), ladder.setup, sizes=[n + 3], check_never=INPUT_KINDS)


def test_setup_repeats_and_no_rung_changes_its_arguments(ladder):
    arguments, pristine = (ladder.setup(9, np.random.default_rng(5)) for _ in range(2))
    for name, call in calls(ladder).items():
        call(*arguments)
        assert identical(argument_tree(pristine), argument_tree(arguments)), name


def test_it_names_its_tuned_rung_and_the_loop_it_replaces(ladder):
    outline = ladder.outline().result
    assert [rung.name for rung in outline.rungs if rung.hand_tuned] == ["numba_jit"]
    assert outline.replaces


def test_a_mask_is_never_dropped(ladder):
    arguments = ladder.setup(3, np.random.default_rng(0))
    for at in np.flatnonzero([np.ndim(value) for value in arguments]):
        masked = np.ma.array(arguments[at], mask=False, copy=True)
        ladder.rungs["numba_jit"].call(*arguments[:at], masked, *arguments[at + 1 :])
        masked.mask.flat[-1] = True
        for call in calls(ladder).values():
            for form in (masked, list(masked)):
                with pytest.raises(ValueError, match="masked"):
                    call(*arguments[:at], form, *arguments[at + 1 :])


def test_the_kernels_do_not_import_the_tool():
    modules = [f"impls.{file.parent.name}.{file.stem}" for file in built_in_files()]
    code = f"import sys, {', '.join(modules)}; sys.exit('vecladder' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=BUILT_IN.parent).returncode == 0
