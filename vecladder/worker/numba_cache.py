"""Where a worker keeps the machine code of `cache=True` functions."""

import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from vecladder.load.targets import is_built_in
from vecladder.project.config import find_project, import_roots


def cache_folder(file: Path) -> Path:
    """Each ladder has its own folder, so that its time to compile does not depend on the others.

    The folder changes with every source that the ladder may import: after an edit to a function
    in another file, Numba would run the old code. The built-in ladders handle that themselves.
    """
    folder, name = file.parent, "vecladder-numba"
    if not is_built_in(file):
        stamp = hashlib.sha256()
        for source in sorted(set(_sources_around(folder))):
            with suppress(OSError):
                stamp.update(f"{source}:{source.stat().st_mtime_ns}".encode(errors="replace"))
        name += f"-{stamp.hexdigest()[:12]}"
        for stale in folder.glob("__pycache__/vecladder-numba-*"):
            if stale.name != name:
                shutil.rmtree(stale, ignore_errors=True)
    return Path(os.environ.get("NUMBA_CACHE_DIR") or folder / "__pycache__") / name / file.stem


def _sources_around(folder: Path) -> Iterator[Path]:
    project = find_project(folder)
    for root in (folder, *(import_roots(project.root) if project else ())):
        yield from itertools.chain(root.glob("*.py"), root.glob("*/*.py"))
        for marker in root.glob("*/__init__.py"):
            yield from marker.parent.rglob("*.py")
    enclosing = itertools.takewhile(lambda at: (at / "__init__.py").is_file(), folder.parents)
    for package in list(enclosing)[-1:]:
        yield from package.rglob("*.py")
