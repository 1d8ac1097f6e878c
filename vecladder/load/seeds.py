"""The global random generators: seeded for a while, and then put back as they were."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np


class _Generator(NamedTuple):
    seed: Callable[[int], Any]
    get_state: Callable[[], Any]
    set_state: Callable[[Any], Any]


def _generators() -> list[_Generator]:
    found = [
        _Generator(np.random.seed, np.random.get_state, np.random.set_state),
        _Generator(random.seed, random.getstate, random.setstate),
    ]
    if torch := getattr(sys.modules.get("torch"), "default_generator", None):
        found.append(_Generator(torch.manual_seed, torch.get_state, torch.set_state))
    return found


def seed_globals(seed: int) -> None:
    for generator in _generators():
        generator.seed(seed % 2**32)
    # Compiled code has generators of its own. They follow, so that it draws the same numbers.
    if numba := sys.modules.get("numba._helperlib"):
        _, words, position, *_ = np.random.get_state(legacy=True)
        numba.rnd_set_state(numba.rnd_get_np_state_ptr(), (position, words.tolist()))  # type: ignore[union-attr]
        *words, position = random.getstate()[1]
        numba.rnd_set_state(numba.rnd_get_py_state_ptr(), (position, words))


@contextmanager
def globals_restored() -> Iterator[None]:
    states = [(generator, generator.get_state()) for generator in _generators()]
    try:
        yield
    finally:
        for generator, state in states:
            generator.set_state(state)
