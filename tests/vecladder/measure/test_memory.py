import mmap
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numba
import numpy as np
import pytest

from vecladder.measure.memory import peak_bytes, with_untraced_memory


def test_numbas_temporaries_are_seen():
    total = numba.njit(lambda n: np.ones(n).sum())
    total(1)
    assert peak_bytes(total, (1_000_000,)) == pytest.approx(8e6, rel=0.01)


def test_a_generator_is_run_to_its_end():
    assert peak_bytes(lambda: (np.ones(1000) for _ in range(100)), ()) > 800_000


def test_work_in_a_thread_is_seen_and_work_in_another_process_leaves_a_blank():
    def ones_in(pool):
        return pool.submit(np.ones, 100_000).result()

    with ThreadPoolExecutor(1) as threads:
        assert peak_bytes(ones_in, (threads,)) == pytest.approx(800_000, rel=0.05)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert peak_bytes(ones_in, (processes,)) is None


def test_what_c_code_allocates_is_measured_by_the_growth_of_the_process():
    def untraced():
        with mmap.mmap(-1, 32_000_000) as block:
            for page in range(0, len(block), mmap.PAGESIZE):
                block[page] = 1
            time.sleep(0.05)

    traced = peak_bytes(untraced, ())
    assert traced < 10_000
    assert with_untraced_memory(traced, untraced, ()) == pytest.approx(32e6, rel=0.1)


def test_the_exact_figure_stands_where_the_process_shows_no_more():
    assert with_untraced_memory(8_000_096, np.ones, (1_000_000,)) == 8_000_096


@pytest.mark.parametrize(
    ("library", "rung"),
    [
        ("torch", lambda torch, x: (torch.from_numpy(x) * 2).numpy()),
        ("polars", lambda polars, x: (polars.Series(x) * 2).sum()),
        ("jax", lambda jax, x: float((jax.numpy.asarray(x) * 2).sum())),
    ],
)
def test_a_library_with_its_own_allocator_leaves_a_blank(library, rung):
    module, x = pytest.importorskip(library), np.ones(100_000)
    rung(module, x)
    assert peak_bytes(rung, (module, x)) is None
    assert peak_bytes(lambda x: 2 * x, (x,)) == pytest.approx(800_000, rel=0.01)
