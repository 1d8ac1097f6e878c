"""The peers of each pattern: the libraries that do its job, and NumPy, JAX and PyTorch."""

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

from benchmarks.peers.match import GOAL, Arguments, Peer, jax_peer, own_rung, torch_peer
from impls._arrays import Array
from impls.patterns import (
    gaussian_e_step,
)

_POOLS = ThreadpoolController()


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


PEERS: dict[str, list[Peer]] = {
    "pairwise_distances": [
        Peer("SciPy cdist", cdist),
        Peer(
            "NumPy, expanded square (fewer digits)", _expanded_square, target=None, tolerance=1e-9
        ),
        Peer("SimSIMD", _simsimd, finish=np.array),
        jax_peer(_jax_distances),
        torch_peer(_torch_distances),
    ],
    "kmeans_step": [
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
    "gaussian_e_step": [
        Peer("scikit-learn GaussianMixture", GaussianMixture.predict_proba, _fitted),
        own_rung(gaussian_e_step.partial_numpy, GOAL),
        jax_peer(_jax_responsibilities),
        torch_peer(_torch_responsibilities),
    ],
    "softmax_gradient": [
        Peer("SciPy log_softmax", _scipy_cross_entropy),
        jax_peer(jax.value_and_grad(_jax_cross_entropy)),
        torch_peer(_torch_cross_entropy),
    ],
    "group_mean": [
        Peer(
            "pandas groupby",
            lambda values, keys: values.groupby(keys, observed=False).mean(),
            _categorical,
            pd.Series.to_numpy,
        ),
        jax_peer(_jax_group_mean, static_argnums=2),
        torch_peer(_torch_group_mean),
        Peer("numbagg", lambda v, labels, n: numbagg.group_nanmean(v, labels, num_labels=n)),
    ],
    "rolling_std": [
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
    "viterbi": [
        Peer(
            "hmmlearn",
            _hmmlearn,
            lambda start, transitions, emissions: (np.exp(start), np.exp(transitions), emissions),
            lambda found: tuple(map(np.array, zip(*found, strict=True)))[::-1],
        ),
        jax_peer(jax.vmap(_jax_viterbi, in_axes=(None, None, 0))),
    ],
    "escape_time": [],
}
