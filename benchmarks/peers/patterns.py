"""The patterns against the libraries that do the same jobs, NumPy, JAX and PyTorch."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import bottleneck
import faiss
import jax
import jax.numpy as jnp
import numba
import numbagg
import numpy as np
import pandas as pd
import simsimd
import torch
from hmmlearn import _hmmc
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.cluster._k_means_lloyd import lloyd_iter_chunked_dense
from sklearn.mixture import GaussianMixture
from threadpoolctl import ThreadpoolController

from benchmarks.peers.match import (
    GOAL,
    Arguments,
    Cell,
    Match,
    Peer,
    jax_peer,
    own_rung,
    torch_peer,
)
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

_POOLS = ThreadpoolController()
_LARGEST_BROADCAST = 50_000_000  # numbers in the temporaries of `full_numpy`

# Inputs


def _points(N: int, M: int, D: int, rng: Rng) -> Arguments:
    return rng.normal(size=(N, D)), rng.normal(size=(M, D))


def _clusters(N: int, K: int, D: int, rng: Rng) -> Arguments:
    centres = rng.normal(size=(K, D))
    return centres[rng.integers(K, size=N)] + rng.normal(size=(N, D)), centres


def _gaussians(N: int, K: int, D: int, rng: Rng) -> Arguments:
    roots = rng.normal(size=(K, D, D))
    return *_clusters(N, K, D, rng), roots @ roots.mT / D + np.eye(D), np.full(K, 1 / K)


def _logits(N: int, C: int, rng: Rng) -> Arguments:
    return rng.normal(size=(N, C)), rng.integers(C, size=N)


def _labelled(N: int, groups: int, rng: Rng) -> Arguments:
    return rng.random(N), rng.integers(groups, size=N), groups


def _series(N: int, window: int, rng: Rng) -> Arguments:
    return rng.normal(size=N), window


def _sequences(B: int, T: int, S: int, rng: Rng) -> Arguments:
    log_rows = np.log(rng.dirichlet(np.ones(S), size=1 + S))
    return log_rows[0], log_rows[1:], -rng.exponential(2.0, size=(B, T, S))


def _grid(N: int, limit: int, rng: Rng) -> Arguments:
    return escape_time.setup(N, rng)[0], limit


def _scattered(N: int, limit: int, rng: Rng) -> Arguments:
    return rng.permutation(escape_time.setup(N, rng)[0]), limit


# Peers


def _expanded_square(X: Array, Y: Array) -> Array:
    """|x|² + |y|² - 2 x·y as one product: no subtractions, but wrong for close points."""
    left = np.column_stack([-2 * X, np.einsum("nd,nd->n", X, X), np.ones(len(X))])
    right = np.column_stack([Y, np.ones(len(Y)), np.einsum("md,md->m", Y, Y)])
    squares = left @ right.T
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def _jax_distances(X: Any, Y: Any) -> Any:
    return jnp.sqrt(((X[:, None] - Y) ** 2).sum(axis=2))


def _torch_distances(X: Any, Y: Any) -> Any:
    return ((X[:, None] - Y) ** 2).sum(dim=2).sqrt()


def _simsimd(X: Array, Y: Array) -> Any:
    return simsimd.cdist(X, Y, "euclidean", threads=numba.get_num_threads())


def _faiss(points: Array, candidates: Array, *exact: Array) -> Arguments:
    """Only the search. `_step_from_labels` does the rest, untimed, for the check."""
    return faiss.knn(points, candidates, 1)[1][:, 0], *exact


def _step_from_labels(labels: Array, X: Array, centres: Array) -> tuple[Array, Array]:
    sums = np.column_stack([np.bincount(labels, column, len(centres)) for column in X.T])
    return sums / np.bincount(labels, minlength=len(centres))[:, None], labels


def _lloyd(X: Array, centres: Array, ones: Array) -> tuple[Array, Array]:
    """The step inside `KMeans.fit`, spared its validation and its second labelling."""
    moved, labels = np.empty_like(centres), np.empty(len(X), np.int32)
    counts, shifts = np.empty((2, len(centres)))
    with _POOLS.limit(limits=1, user_api="blas"):  # as `fit` does: each thread makes its own calls
        threads = numba.get_num_threads()
        lloyd_iter_chunked_dense(X, ones, centres, moved, counts, labels, shifts, threads)
    return moved, labels


def _kmeans_by_product(X: Array, centres: Array) -> tuple[Array, Array]:
    scores = X @ (-2 * centres.T)
    scores += (centres**2).sum(axis=1)
    return _step_from_labels(scores.argmin(axis=1), X, centres)


def _torch_kmeans(X: Any, centres: Any) -> Any:
    labels = ((centres**2).sum(dim=1) - 2 * X @ centres.T).argmin(dim=1)
    counts = torch.zeros_like(centres[:, 0]).index_add(0, labels, torch.ones_like(X[:, 0]))
    return torch.zeros_like(centres).index_add(0, labels, X) / counts[:, None], labels


def _fitted(X: Array, means: Array, covariances: Array, weights: Array) -> Arguments:
    mixture = GaussianMixture(len(means))
    mixture.means_, mixture.weights_ = means, weights
    mixture.precisions_cholesky_ = np.linalg.inv(np.linalg.cholesky(covariances).mT)
    return mixture, X


def _jax_responsibilities(X: Any, means: Any, covariances: Any, weights: Any) -> Any:
    whiteners = jnp.linalg.inv(jnp.linalg.cholesky(covariances).mT)
    peaks = jnp.log(weights) + jnp.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
    squares = (((X - means[:, None]) @ whiteners) ** 2).sum(axis=2)
    return jax.nn.softmax(peaks - squares.T / 2, axis=1)


def _torch_responsibilities(X: Any, means: Any, covariances: Any, weights: Any) -> Any:
    whiteners = torch.linalg.inv(torch.linalg.cholesky(covariances).mT)
    peaks = weights.log() + whiteners.diagonal(0, 1, 2).log().sum(dim=1)
    squares = (((X - means[:, None]) @ whiteners) ** 2).sum(dim=2)
    return (peaks - squares.T / 2).softmax(dim=1)


def _scipy_cross_entropy(logits: Array, labels: Array) -> tuple[float, Array]:
    logs, true = log_softmax(logits, axis=1), (np.arange(len(labels)), labels)
    loss, gradient = -logs[true].mean(), np.exp(logs, out=logs)
    gradient[true] -= 1
    gradient /= len(labels)
    return loss, gradient


def _jax_cross_entropy(logits: Any, labels: Any) -> Any:
    own = jnp.take_along_axis(logits, labels[:, None], axis=1)[:, 0]
    return (jax.nn.logsumexp(logits, axis=1) - own).mean()


def _torch_cross_entropy(logits: Any, labels: Any) -> Any:
    true = labels[:, None] == torch.arange(logits.shape[1])
    loss = (logits.logsumexp(dim=1) - logits.gather(1, labels[:, None])[:, 0]).mean()
    return loss, (logits.softmax(dim=1) - true.double()) / len(labels)


def _torch_group_mean(values: Any, labels: Any, groups: int) -> Any:
    zeros = values.new_zeros(groups)
    return zeros.index_add(0, labels, values) / zeros.index_add(0, labels, torch.ones_like(values))


def _categorical(values: Array, labels: Array, groups: int) -> Arguments:
    """Categories spare pandas from hashing the labels."""
    return pd.Series(values), pd.Categorical.from_codes(labels, pd.RangeIndex(groups))


def _jax_group_mean(values: Any, labels: Any, groups: int) -> Any:
    total = partial(jax.ops.segment_sum, segment_ids=labels, num_segments=groups)
    return total(values) / total(jnp.ones_like(values))


def _std_by_cumsum(x: Array, window: int) -> Array:
    """Differences of running sums. They cancel after a spike or a drift, where ours do not."""
    centred = np.concatenate([[0], x - x.mean()])
    sums, squares = centred.cumsum(), (centred**2).cumsum()
    mean = (sums[window:] - sums[:-window]) / window
    return np.sqrt((squares[window:] - squares[:-window]) / window - mean**2)


def _hmmlearn(start: Array, transitions: Array, log_emissions: Array) -> list[Any]:
    """The C++ routine inside `decode`, which it too calls once for each sequence."""
    return [_hmmc.viterbi(start, transitions, sequence) for sequence in log_emissions]


def _jax_viterbi(start: Any, transitions: Any, emissions: Any) -> Any:
    def forward(best: Any, emitted: Any) -> Any:
        return (best[:, None] + transitions).max(axis=0) + emitted, best

    def backward(state: Any, best: Any) -> Any:
        return (best + transitions[:, state]).argmax(), state

    last, history = jax.lax.scan(forward, start + emissions[0], emissions[1:])
    first, rest = jax.lax.scan(backward, last.argmax(), history, reverse=True)
    return jnp.append(first, rest), last.max()


_PEERS = {
    pairwise_distances: [
        Peer("SciPy cdist", cdist),
        Peer(
            "NumPy, expanded square (fewer digits)", _expanded_square, target=None, tolerance=1e-9
        ),
        Peer("SimSIMD", _simsimd, finish=np.array),
        jax_peer(_jax_distances),
        torch_peer(_torch_distances),
    ],
    kmeans_step: [
        Peer("scikit-learn KMeans step", _lloyd, lambda X, centres: (X, centres, np.ones(len(X)))),
        Peer("NumPy, expanded square", _kmeans_by_product),
        torch_peer(_torch_kmeans),
        Peer(
            "faiss (float32, and only the search)",
            _faiss,
            lambda X, centres: (X.astype(np.float32), centres.astype(np.float32), X, centres),
            lambda found: _step_from_labels(*found),
            target=None,
        ),
    ],
    gaussian_e_step: [
        Peer("scikit-learn GaussianMixture", GaussianMixture.predict_proba, _fitted),
        own_rung(gaussian_e_step.partial_numpy, GOAL),
        jax_peer(_jax_responsibilities),
        torch_peer(_torch_responsibilities),
    ],
    softmax_gradient: [
        Peer("SciPy log_softmax", _scipy_cross_entropy),
        jax_peer(jax.value_and_grad(_jax_cross_entropy)),
        torch_peer(_torch_cross_entropy),
    ],
    group_mean: [
        Peer(
            "pandas groupby",
            lambda values, keys: values.groupby(keys, observed=False).mean(),
            _categorical,
            pd.Series.to_numpy,
        ),
        jax_peer(_jax_group_mean, static_argnums=2),
        torch_peer(_torch_group_mean),
        Peer(
            "numbagg", lambda v, labels, groups: numbagg.group_nanmean(v, labels, num_labels=groups)
        ),
    ],
    rolling_std: [
        Peer("bottleneck", lambda x, w: bottleneck.move_std(x, w)[w - 1 :], tolerance=1e-9),
        Peer(
            "pandas",
            lambda x, w: pd.Series(x).rolling(w).std(ddof=0).array[w - 1 :],
            finish=np.array,
            tolerance=1e-9,
        ),
        Peer(  # it has only the sample deviation, so it is given data that make up for that
            "numbagg",
            lambda x, w: numbagg.move_std(x, window=w)[w - 1 :],
            lambda x, w: (x * (1 - 1 / w) ** 0.5, w),
            tolerance=1e-9,
        ),
        Peer("NumPy, cumsum (fewer digits)", _std_by_cumsum, tolerance=1e-6),
    ],
    viterbi: [
        Peer(
            "hmmlearn",
            _hmmlearn,
            lambda start, transitions, emissions: (np.exp(start), np.exp(transitions), emissions),
            lambda found: tuple(map(np.array, zip(*found, strict=True)))[::-1],
        ),
        jax_peer(jax.vmap(_jax_viterbi, in_axes=(None, None, 0))),
    ],
    escape_time: [],
}

# A ladder, its inputs, what their sizes are called, the sizes to race and the sizes to sweep.
_CASES: list[tuple[Any, Callable[..., Arguments], str, list[Arguments], list[Arguments]]] = [
    (
        pairwise_distances,
        _points,
        "N M D",
        [(1000, 1000, 16), (1000, 1000, 3), (500, 500, 128)],
        [(2, 2, 2), (1, 20_000, 3), (20_000, 1, 50), (1, 1, 100_000), (300, 300, 1), (40, 40, 784)],
    ),
    (
        kmeans_step,
        _clusters,
        "N K D",
        [(100_000, 16, 8), (200_000, 8, 2), (20_000, 32, 50), (20_000, 256, 128)],
        [(3, 2, 2), (50_000, 1, 1), (20_000, 2, 20), (1, 1000, 50), (2000, 200, 3), (500, 10, 784)],
    ),
    (kmeans_step, _clusters, "N K D", [], [(1, 1, 3000), (1, 10, 3000), (17, 2, 3000)]),
    (
        gaussian_e_step,
        _gaussians,
        "N K D",
        [(100_000, 8, 8), (100_000, 3, 2), (10_000, 10, 50)],
        [(1, 2, 2), (50_000, 1, 1), (1, 200, 10), (2000, 100, 3), (2000, 2, 300)],
    ),
    (
        softmax_gradient,
        _logits,
        "N C",
        [(100_000, 32), (100_000, 10), (1000, 1000)],
        [(1, 2), (100_000, 2), (20_000, 7), (1, 100_000), (32, 30_000)],
    ),
    (
        group_mean,
        _labelled,
        "N groups",
        [(4_000_000, 2000), (1_000_000, 10), (2_000_000, 100_000)],
        [(3, 2), (500_000, 1), (20_000, 100), (100, 500_000), (500_000, 500_000)],
    ),
    (
        rolling_std,
        _series,
        "N window",
        [(1_000_000, 32), (1_000_000, 5), (1_000_000, 1000)],
        [(3, 2), (200_000, 1), (200_000, 3), (5000, 500), (100_000, 100_000)],
    ),
    (
        viterbi,
        _sequences,
        "B T S",
        [(1000, 100, 8), (1, 100_000, 3), (20, 200, 64)],
        [(1, 1, 2), (50_000, 1, 2), (20_000, 10, 2), (1, 1000, 5), (2, 10, 500)],
    ),
    (viterbi, _sequences, "B T S", [], [(1, 1, 300), (1, 2, 300), (100, 1, 300), (100, 2, 300)]),
    (
        escape_time,
        _grid,
        "N limit",
        [(100_000, 200), (20_000, 2000)],
        [(1, 1), (200_000, 0), (200_000, 1), (200_000, 2)],
    ),
    (escape_time, _scattered, "N(shuffled) limit", [(100_000, 200)], [(20_000, 200)]),
]

_FORMS: dict[str, Callable[[Array], Array]] = {
    "float64": lambda array: array,
    "Fortran order": np.asfortranarray,
    "32 bits": lambda a: a.astype(
        {"f": np.float32, "c": np.complex64, "i": np.int32}[a.dtype.kind]
    ),
}

_TRAFFIC: dict[Any, Callable[..., tuple[int, int]]] = {
    pairwise_distances: lambda N, M, D: (8 * (N + M) * D, 8 * N * M),
    kmeans_step: lambda N, K, D: (8 * N * D, 8 * N),
    gaussian_e_step: lambda N, K, D: (8 * N * D, 8 * N * K),
    softmax_gradient: lambda N, C: (8 * N * (C + 1), 8 * N * C),
    group_mean: lambda N, groups: (16 * N, 8 * groups),
    rolling_std: lambda N, window: (8 * N, 8 * (N - window + 1)),
    viterbi: lambda B, T, S: (8 * B * T * S, 8 * B * T),
    escape_time: lambda N, limit: (16 * N, 8 * N),
}


def _kernel(ladder: Any) -> str:
    return ladder.__name__.rpartition(".")[2]


def _own_rungs(ladder: Any, sizes: Arguments) -> list[Peer]:
    """For escape times, no library is quicker than the plain loop, so that is the peer to beat."""
    loops = own_rung(ladder.numba_loops, GOAL if ladder is escape_time else 1)
    broadcasts = ladder in (pairwise_distances, kmeans_step, rolling_std)
    if broadcasts and math.prod(sizes) > _LARGEST_BROADCAST:
        return [loops]
    return [own_rung(ladder.full_numpy, GOAL), loops]


def _in_words(names: str, sizes: Arguments) -> str:
    return ", ".join(f"{name}={size:,}" for name, size in zip(names.split(), sizes, strict=True))


def _in_form(form: str, inputs: Callable[[Rng], Arguments], rng: Rng) -> Arguments:
    return tuple(_FORMS[form](a) if isinstance(a, np.ndarray) else a for a in inputs(rng))


MATCHES = [
    Match(
        _kernel(ladder),
        _in_words(names, sizes),
        partial(inputs, *sizes),
        ladder.numba_jit,
        [*_own_rungs(ladder, sizes), *_PEERS[ladder]],
        *_TRAFFIC[ladder](*sizes),
    )
    for ladder, inputs, names, raced, _ in _CASES
    for sizes in raced
]
CELLS = [
    Cell(
        _kernel(ladder),
        f"{_in_words(names, sizes)}, {form}",
        partial(_in_form, form, partial(inputs, *sizes)),
    )
    for ladder, inputs, names, _, swept in _CASES
    for sizes in swept
    for form in _FORMS
]
