"""How a comparison with peers is declared. A module for each family lists its `MATCHES`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Arguments = tuple[Any, ...]
GOAL = 2.0


@dataclass(frozen=True)
class Peer:
    name: str
    call: Callable[..., Any]
    """The only part that is timed."""
    prepare: Callable[..., Arguments] = lambda *arguments: arguments
    """Our arguments to the peer's."""
    finish: Callable[[Any], Any] = lambda result: result
    """The peer's result to our form, for the check."""
    target: float | None = GOAL
    """The wanted ratio of its time to ours. None shows a peer without racing it."""
    rtol: float | None = None
    """For a peer whose method is less accurate than rounding alone explains."""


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
    """One input of the sweep, on which `numba_jit` should be ahead of `full_numpy`."""

    kernel: str
    case: str
    inputs: Callable[[np.random.Generator], Arguments]


def jax_peer(function: Callable[..., Any], name: str = "JAX", **options: Any) -> Peer:
    """`function` under `jax.jit` in float64, with its arrays already on the device."""
    import jax

    jax.config.update("jax_enable_x64", True)
    compiled = jax.jit(function, static_argnums=options.pop("static_argnums", ()))
    convert = options.pop("prepare", lambda *arguments: arguments)

    def on_device(*arguments: Any) -> Arguments:
        return tuple(
            jax.device_put(value) if isinstance(value, np.ndarray) else value
            for value in convert(*arguments)
        )

    return Peer(name, lambda *args: jax.block_until_ready(compiled(*args)), on_device, **options)
