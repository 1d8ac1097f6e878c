import numpy as np
import pytest

from vecladder.history.workloads import fingerprint, workloads_of
from vecladder.load.ladder import Ladder, Rung
from vecladder.project.imports import Version
from vecladder.project.ladders import setup_from

X = np.random.default_rng(0).normal(size=(2000, 50))


def test_the_last_bits_do_not_change_a_fingerprint():
    nudged = np.nextafter(X, np.random.default_rng(1).choice([-np.inf, np.inf], X.shape))
    assert fingerprint((X, X + 1j * X, 0.1 + 0.2)) == fingerprint((nudged, nudged + 1j * X, 0.3))


def test_a_fingerprint_is_the_same_everywhere():
    arguments = (np.arange(6.0).reshape(2, 3) / 7, np.arange(3), 5, "mean")
    assert fingerprint(arguments) == "c8e0c993fa25cce0"


def test_other_workloads_have_other_fingerprints():
    one_changed, with_nan, with_infinity = X.copy(), X.copy(), X.copy()
    one_changed[7, 7] += 0.1
    with_nan[7, 7], with_infinity[7, 7] = np.nan, np.inf
    workloads = [
        *(X, X[::-1].copy(), X[:-1], 2 * X, X + 1, X.reshape(50, -1), np.asfortranarray(X)),
        *(X.astype(np.float32), X > 0, X > 1, X + 1j, X + 2j, one_changed, with_nan, with_infinity),
        *((X, 1), (X, 2), (X, 0.1), (X, 0.2), (X, "a"), (X, "b"), np.empty(0), np.ones(3)),
        *({"x": X}, {"x": one_changed}, {1, 2}, {1, 3}),
    ]
    assert len(set(map(fingerprint, workloads))) == len(workloads)


def planned(folder, setup=lambda n, rng: (rng.random(n),)):
    rungs = {name: Rung(name, len) for name in ("loops", "rows", "arrays")}
    ladder = Ladder("toy", setup, rungs, sizes=(10, 100, 1000, 100_000, 3_000_000))
    ladder.max_size = {"loops": 1000, "rows": 10}
    found = workloads_of(ladder, folder / "toy.py", True, Version(folder, folder, (), folder))
    return {(each.measure, each.rung): each for each in found}


@pytest.mark.parametrize(
    ("measure", "rung", "n"),
    [
        ("time", "loops", 1000),
        ("track_bytes", "loops", 100),
        ("time", "rows", 10),
        ("time", "arrays", 100_000),
        ("track_bytes", "arrays", 100_000),
        ("time", "highest", 100_000),
    ],
)
def test_sizes_keep_to_max_size_and_to_the_largest_input(tmp_path, measure, rung, n):
    workload = planned(tmp_path)[measure, rung]
    assert workload.n == n == len(setup_from(workload.arguments)(n)[0])


def test_the_version_follows_the_input_and_not_the_source(tmp_path):
    def version(setup):
        return planned(tmp_path, setup)["time", "loops"].fingerprint

    original = version(lambda n, rng: (rng.random(n),))
    assert version(lambda size, generator: (generator.uniform(0, 1, size),)) == original
    assert version(lambda n, rng: (rng.normal(size=n),)) != original
