"""The working tree's ladders, as asv and pytest-benchmark see them."""

import importlib
from types import ModuleType

from vecladder.load.targets import built_in_files


def ladders() -> dict[str, ModuleType]:
    return {
        file.stem: importlib.import_module(f"impls.{file.parent.name}.{file.stem}")
        for file in built_in_files()
    }


def sizes_of(ladder: ModuleType, rung: str) -> list[int]:
    """The sizes at which a rung may be run, ascending."""
    largest = getattr(ladder, "MAX_SIZE", {}).get(rung, max(ladder.SIZES))
    return [n for n in sorted(ladder.SIZES) if n <= largest]
