"""The working tree's ladders, as asv and pytest-benchmark see them."""

import importlib
from types import ModuleType

from vecladder.load.targets import built_in_files

_UNDECLARED_SIZES = (10, 100, 1000)


def ladders() -> dict[str, ModuleType]:
    return {
        file.stem: importlib.import_module(f"impls.{file.parent.name}.{file.stem}")
        for file in built_in_files()
    }


def all_sizes(ladder: ModuleType) -> list[int]:
    return sorted(getattr(ladder, "SIZES", _UNDECLARED_SIZES))


def sizes_of(ladder: ModuleType, rung: str) -> list[int]:
    """The sizes at which a rung may be run, ascending."""
    largest = getattr(ladder, "MAX_SIZE", {})
    return [n for n in all_sizes(ladder) if n <= largest.get(rung, n)]
