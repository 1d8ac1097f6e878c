"""The inputs on which the patterns meet their peers, and those of their sweep."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from benchmarks.peers.match import GOAL, Arguments, Match, kernel_name, own_rung, sweep_match
from benchmarks.peers.pattern_peers import PEERS
from impls._arrays import Array
from impls.patterns import (
    escape_time,
    gaussian_e_step,
    group_mean,
    kmeans_step,
    pairwise_distances,
    rolling_std,
    softmax_gradient,
    viterbi,
)

Rng = np.random.Generator
Sizes = tuple[int, ...]

_LARGEST_BROADCAST = 50_000_000  # numbers in the temporaries of `full_numpy`
_32_BITS = {"f": np.float32, "c": np.complex64, "i": np.int32}
_FORMS: dict[str, Callable[[Array], Array]] = {
    "float64": lambda array: array,
    "Fortran order": np.asfortranarray,
    "32 bits": lambda array: array.astype(_32_BITS[array.dtype.kind]),
}


@dataclass(frozen=True)
class _Pattern:
    ladder: ModuleType
    inputs: Callable[..., Arguments]
    """A function of the sizes and a random generator."""
    size_names: str
    traffic: Callable[..., tuple[int, int]]
    """The numbers of 8 bytes that must be (read, written), as a function of the sizes."""
    matched: Sequence[Sizes]
    swept: Sequence[Sizes]
    broadcasts: bool = False
    """Whether `full_numpy` makes a temporary as large as the product of the sizes."""
    loops_target: float = 1

    def matches(self) -> Iterator[Match]:
        ladder, kernel = self.ladder, kernel_name(self.ladder)
        for sizes in self.matched:
            too_large = self.broadcasts and math.prod(sizes) > _LARGEST_BROADCAST
            peers = [] if too_large else [own_rung(ladder.full_numpy, GOAL)]
            peers += [own_rung(ladder.numba_loops, self.loops_target), *PEERS[kernel]]
            read, written = (8 * count for count in self.traffic(*sizes))
            inputs = partial(self.inputs, *sizes)
            yield Match(kernel, self._case(sizes), inputs, ladder.numba_jit, peers, read, written)

    def sweep(self) -> Iterator[Match]:
        for sizes in self.swept:
            for form in _FORMS:
                inputs = partial(self._inputs_in_form, form, sizes)
                yield sweep_match(self.ladder, f"{self._case(sizes)}, {form}", inputs)

    def _case(self, sizes: Sizes) -> str:
        pairs = zip(self.size_names.split(), sizes, strict=True)
        return ", ".join(f"{name}={size:,}" for name, size in pairs)

    def _inputs_in_form(self, form: str, sizes: Sizes, rng: Rng) -> Arguments:
        arguments = self.inputs(*sizes, rng)
        return tuple(_FORMS[form](a) if isinstance(a, np.ndarray) else a for a in arguments)


def _clusters(N: int, K: int, D: int, rng: Rng) -> Arguments:
    centres = rng.normal(size=(K, D))
    return centres[rng.integers(K, size=N)] + rng.normal(size=(N, D)), centres


def _gaussians(N: int, K: int, D: int, rng: Rng) -> Arguments:
    roots = rng.normal(size=(K, D, D))
    return *_clusters(N, K, D, rng), roots @ roots.mT / D + np.eye(D), np.full(K, 1 / K)


def _sequences(B: int, T: int, S: int, rng: Rng) -> Arguments:
    log_rows = np.log(rng.dirichlet(np.ones(S), size=1 + S))
    return log_rows[0], log_rows[1:], -rng.exponential(2.0, size=(B, T, S))


_PATTERNS = [
    _Pattern(
        pairwise_distances,
        lambda N, M, D, rng: (rng.normal(size=(N, D)), rng.normal(size=(M, D))),
        "N M D",
        traffic=lambda N, M, D: ((N + M) * D, N * M),
        matched=[(1000, 1000, 16), (1000, 1000, 3), (500, 500, 128)],
        swept=[
            *[(2, 2, 2), (1, 20_000, 3), (20_000, 1, 50)],
            *[(1, 1, 100_000), (300, 300, 1), (40, 40, 784)],
        ],
        broadcasts=True,
    ),
    _Pattern(
        kmeans_step,
        _clusters,
        "N K D",
        traffic=lambda N, K, D: (N * D, N),
        matched=[(100_000, 16, 8), (200_000, 8, 2), (20_000, 32, 50), (20_000, 256, 128)],
        swept=[
            *[(3, 2, 2), (50_000, 1, 1), (20_000, 2, 20), (1, 1000, 50), (2000, 200, 3)],
            *[(500, 10, 784), (1, 1, 3000), (1, 10, 3000), (17, 2, 3000)],
        ],
        broadcasts=True,
    ),
    _Pattern(
        gaussian_e_step,
        _gaussians,
        "N K D",
        traffic=lambda N, K, D: (N * D, N * K),
        matched=[(100_000, 8, 8), (100_000, 3, 2), (10_000, 10, 50)],
        swept=[(1, 2, 2), (50_000, 1, 1), (1, 200, 10), (2000, 100, 3), (2000, 2, 300)],
    ),
    _Pattern(
        softmax_gradient,
        lambda N, C, rng: (rng.normal(size=(N, C)), rng.integers(C, size=N)),
        "N C",
        traffic=lambda N, C: (N * (C + 1), N * C),
        matched=[(100_000, 32), (100_000, 10), (1000, 1000)],
        swept=[(1, 2), (100_000, 2), (20_000, 7), (1, 100_000), (32, 30_000)],
    ),
    _Pattern(
        group_mean,
        lambda N, groups, rng: (rng.random(N), rng.integers(groups, size=N), groups),
        "N groups",
        traffic=lambda N, groups: (2 * N, groups),
        matched=[(4_000_000, 2000), (1_000_000, 10), (2_000_000, 100_000)],
        swept=[(3, 2), (500_000, 1), (20_000, 100), (100, 500_000), (500_000, 500_000)],
    ),
    _Pattern(
        rolling_std,
        lambda N, window, rng: (rng.normal(size=N), window),
        "N window",
        traffic=lambda N, window: (N, N - window + 1),
        matched=[(1_000_000, 32), (1_000_000, 5), (1_000_000, 1000)],
        swept=[(3, 2), (200_000, 1), (200_000, 3), (5000, 500), (100_000, 100_000)],
        broadcasts=True,
    ),
    _Pattern(
        viterbi,
        _sequences,
        "B T S",
        traffic=lambda B, T, S: (B * T * S, B * T),
        matched=[(1000, 100, 8), (1, 100_000, 3), (20, 200, 64)],
        swept=[
            *[(1, 1, 2), (50_000, 1, 2), (20_000, 10, 2), (1, 1000, 5), (2, 10, 500)],
            *[(1, 1, 300), (1, 2, 300), (100, 1, 300), (100, 2, 300)],
        ],
    ),
    # No library finds escape times quicker than the plain loop, so that is the peer to beat.
    _Pattern(
        escape_time,
        lambda N, limit, rng: (escape_time.setup(N, rng)[0], limit),
        "N limit",
        traffic=lambda N, limit: (2 * N, N),
        matched=[(100_000, 200), (20_000, 2000)],
        swept=[(1, 1), (200_000, 0), (200_000, 1), (200_000, 2)],
        loops_target=GOAL,
    ),
    _Pattern(
        escape_time,
        lambda N, limit, rng: (rng.permutation(escape_time.setup(N, rng)[0]), limit),
        "N(shuffled) limit",
        traffic=lambda N, limit: (2 * N, N),
        matched=[(100_000, 200)],
        swept=[(20_000, 200)],
        loops_target=GOAL,
    ),
]

MATCHES = [match for pattern in _PATTERNS for match in pattern.matches()]
SWEEP = [match for pattern in _PATTERNS for match in pattern.sweep()]
