"""A recurrence: the likeliest path of hidden states for each of a batch of sequences.

Use it when each step needs the result of the last: dynamic programming, filters, simulations.
Time cannot be vectorized, but what is independent within a step can: states, and sequences. The
trap is a step too small to pay for a NumPy call. With few states, only the batch makes it large.

log_start S, log_transitions S×S (from, to), log_emissions B×T×S (the log-likelihood of each
observation in each state) → (paths B×T, their log-probabilities B). -inf means impossible. A tie
goes to the lowest state, from the last step backwards. The input has T=100 and S=8.
"""

import numba
import numpy as np

from impls._arrays import Array, Floats, floats, read_only
from impls._compiled.cache import CACHE
from impls.patterns._tuned.viterbi import decode

__all__ = ["python_loops", "partial_numpy", "full_numpy", "numba_loops", "numba_jit"]

HAND_TUNED = ("numba_jit",)
REPLACES = "Steps that each need the last"
STEPS, STATES = 100, 8
SIZES = (1, 3, 10, 30, 100, 1000)
SIZE_LABEL = "sequences (B)"
MAX_SIZE = {"python_loops": 30, "partial_numpy": 100}
WORK = {"bytes": lambda n: 8 * n * STEPS * (STATES + 1)}

_LARGEST = 1e290  # sums of logs below this cannot overflow


def setup(n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    log_rows = np.log(rng.dirichlet(np.ones(STATES), size=1 + STATES))
    return log_rows[0], log_rows[1:], -rng.exponential(2.0, size=(n, STEPS, STATES))


def python_loops(
    log_start: Array, log_transitions: Array, log_emissions: Array
) -> tuple[Array, Floats]:
    """Four loops: sequences, time, the state reached and the state it is reached from."""
    log_start, log_transitions, log_emissions = _prepared(log_start, log_transitions, log_emissions)
    _check_logs(log_emissions)
    B, T, S = log_emissions.shape
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    for b in range(B):
        best = [log_start[s] + log_emissions[b, 0, s] for s in range(S)]
        came_from = np.empty((T, S), np.int64)
        for t in range(1, T):
            before, best = best, []
            for to in range(S):
                routes = [before[s] + log_transitions[s, to] for s in range(S)]
                came_from[t, to] = routes.index(max(routes))
                best.append(max(routes) + log_emissions[b, t, to])
        paths[b, -1], totals[b] = best.index(max(best)), max(best)
        for t in range(T - 1, 0, -1):
            paths[b, t - 1] = came_from[t, paths[b, t]]
    return paths, _checked(totals, log_start, log_transitions, log_emissions)


def partial_numpy(
    log_start: Array, log_transitions: Array, log_emissions: Array
) -> tuple[Array, Floats]:
    """Both loops over states become one S×S array for each step."""
    log_start, log_transitions, log_emissions = _prepared(log_start, log_transitions, log_emissions)
    _check_logs(log_emissions)
    B, T, S = log_emissions.shape
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    for b in range(B):
        best = log_start + log_emissions[b, 0]
        came_from = np.empty((T, S), np.int64)
        for t in range(1, T):
            routes = best[:, None] + log_transitions
            came_from[t] = routes.argmax(axis=0)
            best = routes.max(axis=0) + log_emissions[b, t]
        paths[b, -1], totals[b] = best.argmax(), best.max()
        for t in range(T - 1, 0, -1):
            paths[b, t - 1] = came_from[t, paths[b, t]]
    return paths, _checked(totals, log_start, log_transitions, log_emissions)


def full_numpy(
    log_start: Array, log_transitions: Array, log_emissions: Array
) -> tuple[Array, Floats]:
    """All sequences step together; the loop over time has to stay.

    Also, it keeps every step's scores, and finds where a state came from only on the best path.
    """
    log_start, log_transitions, log_emissions = _prepared(log_start, log_transitions, log_emissions)
    _check_logs(log_emissions)
    B, T, _ = log_emissions.shape
    best = log_emissions.transpose(1, 2, 0).copy()  # T×S×B: NumPy is quickest along the last axis
    best[0] += log_start[:, None]
    for t in range(1, T):
        best[t] += (best[t - 1, :, None] + log_transitions[:, :, None]).max(axis=0)
    paths = np.empty((B, T), np.int64)
    paths[:, -1] = best[-1].argmax(axis=0)
    for t in range(T - 1, 0, -1):
        paths[:, t - 1] = (best[t - 1] + log_transitions[:, paths[:, t]]).argmax(axis=0)
    return paths, _checked(best[-1].max(axis=0), log_start, log_transitions, log_emissions)


def numba_loops(
    log_start: Array, log_transitions: Array, log_emissions: Array
) -> tuple[Array, Floats]:
    """The four loops again, compiled, with threads sharing the sequences."""
    log_start, log_transitions, log_emissions = _prepared(log_start, log_transitions, log_emissions)
    _check_logs(log_emissions)
    paths, totals = _decode(*map(read_only, (log_start, log_transitions, log_emissions)))
    return paths, _checked(totals, log_start, log_transitions, log_emissions)


@numba.njit(parallel=True, cache=CACHE)
def _decode(start: Floats, transitions: Floats, emissions: Floats) -> tuple[Array, Floats]:
    B, T, S = emissions.shape
    paths, totals = np.empty((B, T), np.int64), np.empty(B)
    for b in numba.prange(B):
        best, came_from = np.empty((T, S)), np.empty((T, S), np.int64)
        for to in range(S):
            best[0, to] = start[to] + emissions[b, 0, to]
        for t in range(1, T):
            for to in range(S):
                origin, highest = 0, -np.inf
                for s in range(S):
                    route = best[t - 1, s] + transitions[s, to]
                    if route > highest:
                        origin, highest = s, route
                came_from[t, to], best[t, to] = origin, highest + emissions[b, t, to]
        state = 0
        for s in range(S):
            if best[T - 1, s] > best[T - 1, state]:
                state = s
        paths[b, T - 1], totals[b] = state, best[T - 1, state]
        for t in range(T - 1, 0, -1):
            paths[b, t - 1] = came_from[t, paths[b, t]]
    return paths, totals


def numba_jit(
    log_start: Array, log_transitions: Array, log_emissions: Array
) -> tuple[Array, Floats]:
    """Several states take each step at once, in registers, and threads share the sequences."""
    log_start, log_transitions, log_emissions = _prepared(log_start, log_transitions, log_emissions)
    paths, totals, size = decode(log_start, log_transitions, log_emissions)
    if size < _LARGEST:
        return paths, totals
    _check_logs(log_emissions)
    return paths, _checked(totals, log_start, log_transitions, log_emissions)


def _prepared(start: Array, transitions: Array, emissions: Array) -> tuple[Floats, Floats, Floats]:
    start, transitions, emissions = floats(start), floats(transitions), floats(emissions)
    states = emissions.shape[2:]
    if emissions.ndim != 3 or 0 in emissions.shape[1:]:
        raise ValueError(f"log_emissions must be B×T×S with T, S ≥ 1, not {emissions.shape}")
    if start.shape != states or transitions.shape != states * 2:
        raise ValueError(
            f"log_start and log_transitions must have shapes {states} and {states * 2}, "
            f"not {start.shape} and {transitions.shape}"
        )
    _check_logs(start)
    _check_logs(transitions)
    return start, transitions, emissions


def _check_logs(logs: Floats) -> None:
    if not logs.max(initial=0) < _LARGEST:
        raise ValueError(f"log-probabilities must not be NaN or +inf, nor above {_LARGEST}")


def _checked(totals: Floats, start: Floats, transitions: Floats, emissions: Floats) -> Floats:
    """A total of -inf means that no path is possible. Refuse one that may be an overflow."""
    if totals.min(initial=0) == -np.inf:
        for logs in (start, transitions, emissions[totals == -np.inf]):
            if logs.min(where=logs > -np.inf, initial=0) < -_LARGEST:
                raise ValueError(f"log-probabilities below {-_LARGEST} overflow: use -inf for them")
    return totals
