"""Steps that look at a ladder's rungs, or try them on varied inputs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np

from vecladder.check.attempt import Attempt, RungRaised
from vecladder.check.outputs import digest
from vecladder.load.call_graph import call_graph, uses_threads
from vecladder.load.seeds import generators_restored
from vecladder.results.model import Difference
from vecladder.vary.search import BaseInput, Search, VariationResult
from vecladder.vary.variation import Variation
from vecladder.worker.bench import Bench


def digests(bench: Bench, n: int, seed: int, names: list[str]) -> dict[str, int]:
    """A checksum of each rung's output. A rung that raises has none."""
    found = {}
    with suppress(RungRaised), bench.trials.case(n, seed) as case:
        for name in names:
            with suppress(RungRaised):
                found[name] = digest(Attempt(bench.ladder.rungs[name], case).produced)
    return found


@dataclass(frozen=True)
class Traits:
    """The names of the rungs that have each trait, as far as their code shows."""

    threaded: set[str]
    stateful: set[str]
    compiled: set[str]


def traits(bench: Bench) -> Traits:
    calls = {name: rung.call for name, rung in bench.ladder.rungs.items()}
    return Traits(
        {name for name, call in calls.items() if uses_threads(call)},
        {name for name, call in calls.items() if call_graph(call).has_state},
        {name for name, call in calls.items() if call_graph(call).compiled},
    )


def variations(bench: Bench, base: BaseInput) -> tuple[list[Variation], bool]:
    """(those of this input, whether `setup` ignores its seed)."""
    with searching(bench, base) as search:
        return search.variations, search.ignores_its_seed


def try_variation(
    bench: Bench, base: BaseInput, variation: Variation, names: list[str]
) -> VariationResult:
    with searching(bench, base) as search, suppress(Exception):
        return search.attempt(variation, names)
    return VariationResult()  # an argument that cannot be rebuilt with those values


def counterexample(
    bench: Bench, base: BaseInput, variation: Variation, name: str, shrink: bool
) -> Difference | None:
    with searching(bench, base) as search, suppress(Exception):
        return search.counterexample(variation, name, shrink)
    return counterexample(bench, base, variation, name, shrink=False) if shrink else None


def counterexample_of_a_crash(
    bench: Bench, base: BaseInput, variation: Variation, how: str
) -> Difference | None:
    with searching(bench, base) as search:
        return search.counterexample_of_a_crash(variation, how)


def unreached_lines(bench: Bench, names: list[str]) -> dict[str, frozenset[int]]:
    return {name: frozenset(bench.trials.guard(name).coverage.unreached) for name in names}


@contextmanager
def searching(bench: Bench, base: BaseInput) -> Iterator[Search]:
    with np.errstate(all="ignore"), generators_restored():
        bench.search.move_to(base)
        yield bench.search
