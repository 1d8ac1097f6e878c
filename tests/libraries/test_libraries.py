"""PyTorch, JAX, polars, xarray and Dask as arguments and results: `make test-libraries`."""

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
import torch
import xarray as xr

import vecladder
from tests.vecladder.check.pairs import NOT_VARIED, checked, normal
from tests.vecladder.check.test_shared_cases import assert_as_stated, files
from vecladder.containers import computed, is_lazy
from vecladder.load.ladder import CheckOptions
from vecladder.settings import INPUT_KINDS

FORMS = {
    "torch": torch.from_numpy,
    "jax": jnp.asarray,
    "polars": pl.Series,
    "xarray": lambda x: xr.DataArray(x, {"t": np.arange(len(x))}, ["t"]),
    "dask": lambda x: da.from_array(x, 4),
}


def verdicts(functions, setup, sizes=(9,), **options):
    return [rung.verdict for rung in checked(functions, setup, sizes, **options).rungs[1:]]


@files("faults/libraries")
def test_a_shared_case(file):
    assert_as_stated(file)


@pytest.mark.parametrize("library", FORMS)
def test_its_arrays_are_varied_and_the_claim_can_be_pasted(library):
    functions = [lambda x: abs(x), lambda x: x + 0]
    check = CheckOptions(never=tuple(set(INPUT_KINDS) - {"negatives"}))
    result = checked(functions, lambda n, rng: (FORMS[library](rng.random(n)),), (9,), check)
    (difference,) = result.rungs[1].differs_on
    (pasted,) = eval(difference.arguments)
    assert type(pasted) is type(FORMS[library](np.ones(1))) and np.asarray(pasted).min() < 0


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_float32_rounding_agrees_and_a_mistake_does_not(library):
    def setup(n, rng):
        return (FORMS[library](rng.normal(100, 1, size=(n, 3)).astype(np.float32)),)

    def loop(X):
        return X - sum(X[i] for i in range(len(X))) / len(X)

    functions = [loop, lambda X: X - X.mean(0), lambda X: X - X.mean(0) * 1.001]
    assert verdicts(functions, setup, (200,)) == ["agree", "disagree"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_so_it_is_with_16_bits(dtype):
    def setup(n, rng):
        return (torch.from_numpy(rng.normal(size=(n, 8))).to(dtype),)

    def loop(X):
        return sum(X[:, j] for j in range(8))

    functions = [loop, lambda X: X.sum(1), lambda X: X.sum(1) * 8 / 7]
    assert verdicts(functions, setup, (2, 17, 100)) == ["agree", "disagree"]


def test_torchs_generator_is_seeded_and_gradients_do_no_harm():
    def setup(n, rng):
        return (torch.randn(n, requires_grad=True),)

    functions = [lambda x: x + torch.rand(len(x)), lambda x: torch.rand(len(x)) + x]
    assert verdicts(functions, setup) == ["agree"]


def test_a_tensor_changed_in_place_is_seen():
    functions = [lambda x: x * 2, lambda x: x.mul_(2)]
    assert verdicts(functions, lambda n, rng: (torch.from_numpy(rng.random(n)),)) == ["disagree"]


def test_a_donated_argument_is_checked_and_timed():
    donated = jax.jit(lambda x: 2 * x, donate_argnums=0)
    functions = {"plain": lambda x: x + x, "donated": donated}
    result = vecladder.compare(
        functions,
        lambda n, rng: (jnp.asarray(rng.random(n)),),
        [9],
        budget=0.1,
        only_these_sizes=True,
        **NOT_VARIED,
    )
    assert result.to_dataframe()["speedup"].notna().all()


def test_float32_by_jaxs_default_is_named():
    rung = checked([lambda x: np.tanh(x), lambda x: jnp.tanh(x)], normal(), (9,)).rungs[1]
    assert "jax_enable_x64" in rung.failure.cause


def test_a_polars_null_is_no_nan_but_can_stand_for_one_of_numpys():
    def with_null(x):
        return pl.Series([None, *x])

    def with_nan(x):
        return np.append(np.nan, x)

    functions = [with_null, lambda x: pl.Series(with_nan(x)), with_nan]
    assert verdicts(functions, normal()) == ["disagree", "agree"]


def test_a_tensor_on_another_device_is_waited_for(monkeypatch):
    waited = []
    monkeypatch.setattr(torch.accelerator, "synchronize", waited.append)
    computed((torch.ones(1), torch.ones(1, device="meta")))
    assert waited == [torch.device("meta")]


def test_xarray_matches_dimensions_by_name():
    def grid(x):
        return xr.DataArray(np.outer(x, x + 1), dims=("a", "b"))

    functions = [grid, lambda x: grid(x).T, lambda x: grid(x).rename(b="c")]
    assert verdicts(functions, normal()) == ["agree", "disagree"]


@pytest.mark.parametrize(
    "lazy", [da.ones(3), pl.LazyFrame({"a": [1]}), xr.DataArray(da.ones(3))], ids=type
)
def test_lazy_work_is_done_inside_any_container(lazy):
    done = computed({"parts": (lazy,)})["parts"][0]
    assert is_lazy([lazy]) and not is_lazy(done)
