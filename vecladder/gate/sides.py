"""One side of a comparison: a ladder file, on one version of the project."""

import os
import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from vecladder.errors import UsageError
from vecladder.gate import steps
from vecladder.load.ladder import Ladder
from vecladder.project.imports import Version
from vecladder.settings import Settings
from vecladder.worker.manager import Worker

_heap_padding: list[bytearray] = []


@dataclass(frozen=True)
class Side:
    file: Path
    version: Version

    @contextmanager
    def process(self, settings: Settings) -> Iterator[Worker]:
        """A fresh worker, which loads the ladder in the background."""
        # The two sides' paths differ in length. That would shift the stack and the heap in the same
        # way in every process, and look like a difference in speed. Random padding prevents it.
        environment = self.version.environment() | {"VECLADDER_PAD": "x" * random.randrange(4096)}
        load = partial(_load, self.file)
        with closing(
            Worker(load, settings, 0, environment, partial(_before_load, self.version))
        ) as new:
            yield new

    def ran_own_code(self, worker: Worker) -> bool:
        """Whether the worker has imported this version. Another version's code is an error."""
        own, foreign = worker.run(steps.imported, self.version)
        if foreign:
            raise UsageError(f"it imported {foreign[0]}, which is not the version under test")
        return bool(own)

    def readable(self, text: str) -> str:
        """The text with its paths made relative to the repository."""
        for folder in (
            self.version.scratch / "built",
            self.version.tree,
            self.version.working_tree,
        ):
            text = text.replace(f"{folder}{os.sep}", "")
        return text


def _before_load(version: Version) -> None:
    _heap_padding.extend(bytearray(random.randrange(2048)) for _ in range(random.randrange(256)))
    version.activate()


def _load(file: Path, settings: Settings) -> Ladder:
    from vecladder.load.file import load_ladder

    return load_ladder(file, settings, fewest_rungs=1)
