"""Varied inputs for both sides of the gate, of the kinds that a ladder's `CHECK_ALSO` names."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from vecladder.gate.steps import GateInput
from vecladder.project.imports import Version
from vecladder.project.ladders import save_arguments
from vecladder.vary.paste import source_of
from vecladder.vary.search import BaseInput
from vecladder.worker.bench import Bench
from vecladder.worker.check_steps import searching


@dataclass(frozen=True)
class VariedInput:
    kind: str
    source: str
    given: GateInput


def save_varied_inputs(
    bench: Bench, n: int, kinds: Collection[str], version: Version
) -> list[VariedInput]:
    """A step for the working tree's worker. Both sides can read what it saves."""
    found = []
    with searching(bench, BaseInput(n, bench.settings.seed, names=(), exact=False)) as search:
        for variation in (each for each in search.variations if each.kind in kinds):
            with suppress(Exception):  # an argument that cannot be rebuilt with those values
                arguments = search.arguments_of(variation)
                if saved := save_arguments(arguments, version):
                    source = ", ".join(map(source_of, arguments))
                    found.append(VariedInput(variation.kind, source, GateInput(n, 0, saved)))
    return found
