"""A worker for functions that live in the caller's process, so that a crash there costs nothing."""

import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

import cloudpickle

from vecladder.load.call_graph import call_graph, is_own
from vecladder.load.ladder import Ladder, plain_function
from vecladder.settings import Settings
from vecladder.worker.manager import Worker

_MOST_BYTES = 50_000_000


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _MOST_BYTES:
            raise OverflowError("too large to be worth a copy")
        return super().write(data)


@contextmanager
def worker_for(ladder: Ladder, settings: Settings) -> Iterator[Worker | None]:
    """None if the ladder holds something that cannot be sent, such as a lock or a large table."""
    pickled = _Bounded()
    try:
        with ExitStack() as undo:
            for module in _not_importable(ladder):
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
            cloudpickle.dump(ladder, pickled)
    except Exception:
        yield None
        return
    with closing(Worker(partial(_unpickled, pickled.getvalue(), sys.path), settings)) as worker:
        yield worker


def _unpickled(pickled: bytes, path: list[str], settings: Settings) -> Ladder:
    sys.path[:] = path
    return cloudpickle.loads(pickled)


def _not_importable(ladder: Ladder) -> set[ModuleType]:
    """Such as a test file that pytest has loaded by its path."""
    calls = [ladder.setup, *(rung.call for rung in ladder.rungs.values())]
    functions = [function for call in calls for function in call_graph(call).functions]
    names = {plain_function(function).__module__ for function in functions} - {"__main__"}
    modules = [sys.modules[name] for name in names & sys.modules.keys()]
    return {
        module
        for module in modules
        if is_own(module) and not PathFinder.find_spec(module.__name__.partition(".")[0])
    }
