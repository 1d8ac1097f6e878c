"""How a comparison with peers is declared.

A *peer* is other code that does a kernel's job. A *match* times our `numba_jit` against peers on
one input. The *sweep* times it against only `full_numpy` and `numba_loops`, on many odd inputs. The
module of each family lists its `MATCHES` and its `SWEEP`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

Arguments = tuple[Any, ...]
GOAL = 3.0
"""How many times as fast as a peer `numba_jit` should be, unless the peer has another target."""


def _unchanged(*arguments: Any) -> Arguments:
    return arguments


@dataclass(frozen=True)
class Peer:
    name: str
    call: Callable[..., Any]
    """The only part that is timed."""
    prepare: Callable[..., Arguments] = _unchanged
    """Turns our arguments into the peer's."""
    finish: Callable[[Any], Any] = lambda result: result
    """Turns the peer's result into our form, for the check."""
    target: float | None = GOAL
    """The wanted ratio of its time to ours. With None, the ratio is only shown."""
    tolerance: float | None = None
    """Relative and absolute, for a peer whose method loses more than rounding explains."""


@dataclass(frozen=True)
class Match:
    kernel: str
    case: str
    """The input, in words."""
    inputs: Callable[[np.random.Generator], Arguments]
    ours: Callable[..., Any]
    peers: Sequence[Peer]
    bytes_read: int = 0
    bytes_written: int = 0
    """The traffic that no implementation can avoid. The time to move it is the memory limit."""


def kernel_name(ladder: ModuleType) -> str:
    return ladder.__name__.rpartition(".")[2]


def sweep_match(
    ladder: ModuleType, case: str, inputs: Callable[[np.random.Generator], Arguments]
) -> Match:
    """One input of the sweep, on which `numba_jit` should not be behind the ordinary rungs."""
    rungs = [own_rung(ladder.full_numpy), own_rung(ladder.numba_loops)]
    return Match(kernel_name(ladder), case, inputs, ladder.numba_jit, rungs)


def own_rung(rung: Callable[..., Any], target: float = 1.0) -> Peer:
    return Peer(rung.__name__, rung, target=target)


def jax_peer(function: Callable[..., Any], name: str = "JAX", **options: Any) -> Peer:
    """`function` under `jax.jit` in float64, with its arrays already on the device."""
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(function, static_argnums=options.pop("static_argnums", ()))
    prepare = _converting_arrays(jax.device_put, options.pop("prepare", _unchanged))
    return Peer(name, lambda *args: jax.block_until_ready(compiled(*args)), prepare, **options)


def torch_peer(function: Callable[..., Any], name: str = "torch.compile", **options: Any) -> Peer:
    """`function` compiled for each shape, on float64 tensors. It needs a C++ compiler."""
    import torch

    def as_arrays(result: Any) -> Any:
        return tuple(map(as_arrays, result)) if isinstance(result, tuple) else result.numpy()[()]

    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    prepare = _converting_arrays(torch.from_numpy, options.pop("prepare", _unchanged))
    return Peer(name, compiled, prepare, as_arrays, **options)


def _converting_arrays(
    convert: Callable[..., Any], prepare: Callable[..., Arguments]
) -> Callable[..., Arguments]:
    return lambda *arguments: tuple(
        convert(value) if isinstance(value, np.ndarray) else value for value in prepare(*arguments)
    )
