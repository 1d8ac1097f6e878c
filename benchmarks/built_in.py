"""The built-in ladders' modules, by name."""

import importlib
from types import ModuleType

from vecladder.load.targets import built_in_files


def ladders() -> dict[str, ModuleType]:
    return {
        file.stem: importlib.import_module(f"impls.{file.parent.name}.{file.stem}")
        for file in built_in_files()
    }
