"""The global random generators: seeded for a while, and then put back as they were."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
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
    # Numba has generators of its own. They copy the state of the two above, to draw alike.
    if numba := sys.modules.get("numba._helperlib"):
        for pointer, state_of_python in (
            (numba.rnd_get_np_state_ptr(), _numpys_state),
            (numba.rnd_get_py_state_ptr(), _pythons_state),
        ):
            put = partial(numba.rnd_set_state, pointer)
            follow = partial(lambda put, state, seed: put(state()), put, state_of_python)
            found.append(_Generator(follow, partial(numba.rnd_get_state, pointer), put))
    return found


def _numpys_state() -> tuple[int, list[int]]:
    state: Any = np.random.get_state()
    return state[2], state[1].tolist()


def _pythons_state() -> tuple[int, list[int]]:
    *words, position = random.getstate()[1]
    return position, words


def seed_generators(seed: int) -> None:
    for generator in _generators():
        generator.seed(seed % 2**32)


@contextmanager
def generators_restored() -> Iterator[None]:
    states = [(generator, generator.get_state()) for generator in _generators()]
    try:
        yield
    finally:
        for generator, state in states:
            generator.set_state(state)
