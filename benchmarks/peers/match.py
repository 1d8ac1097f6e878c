"""How a comparison with peers is declared. A module for each family lists its `MATCHES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Arguments = tuple[Any, ...]
GOAL = 3.0


def _unchanged(*arguments: Any) -> Arguments:
    return arguments


@dataclass(frozen=True)
class Peer:
    name: str
    call: Callable[..., Any]
    """The only part that is timed."""
    prepare: Callable[..., Arguments] = _unchanged
    """Our arguments to the peer's."""
    finish: Callable[[Any], Any] = lambda result: result
    """The peer's result to our form, for the check."""
    target: float | None = GOAL
    """The wanted ratio of its time to ours. None shows a peer without racing it."""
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
    """The traffic that no implementation can avoid; it gives the memory limit."""


@dataclass(frozen=True)
class Cell:
    """One input of the sweep, on which `numba_jit` should not be behind the ordinary rungs."""

    kernel: str
    case: str
    inputs: Callable[[np.random.Generator], Arguments]


def own_rung(rung: Callable[..., Any], target: float = 1.0) -> Peer:
    return Peer(rung.__name__, rung, target=target)


def jax_peer(function: Callable[..., Any], name: str = "JAX", **options: Any) -> Peer:
    """`function` under `jax.jit` in float64, with its arrays already on the device."""
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(function, static_argnums=options.pop("static_argnums", ()))
    prepare = _then(jax.device_put, options.pop("prepare", _unchanged))
    return Peer(name, lambda *args: jax.block_until_ready(compiled(*args)), prepare, **options)


def torch_peer(function: Callable[..., Any], name: str = "torch.compile", **options: Any) -> Peer:
    """`function` compiled for each shape, on float64 tensors. It needs a C++ compiler."""
    import torch

    def as_arrays(result: Any) -> Any:
        return tuple(map(as_arrays, result)) if isinstance(result, tuple) else result.numpy()[()]

    compiled = torch.compile(function, dynamic=False, fullgraph=True)
    prepare = _then(torch.from_numpy, options.pop("prepare", _unchanged))
    return Peer(name, compiled, prepare, as_arrays, **options)


def _then(convert: Callable[..., Any], first: Callable[..., Arguments]) -> Callable[..., Arguments]:
    return lambda *arguments: tuple(
        convert(value) if isinstance(value, np.ndarray) else value for value in first(*arguments)
    )
