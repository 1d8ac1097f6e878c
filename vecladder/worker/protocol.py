"""What the manager and a worker say to each other, and how it travels through a pipe.

Each request gets one reply, in order. Only `Locate` is answered while another is being served.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from vecladder.errors import RungFailed, UsageError
from vecladder.settings import Settings

if TYPE_CHECKING:
    from vecladder.load.ladder import Ladder

LadderSource = Path | Callable[[Settings], "Ladder"]

GREETING = b"vecladder worker\n"
"""A worker sends this first. Anything before it was printed while Python started."""
OUTPUT_ENCODING = "utf-8:backslashreplace"
"""For PYTHONIOENCODING, so that the user's code can print any character on any system."""
HEARTBEAT_FILE, CRASH_FILE = "heartbeat", "crash"
"""In the folder that the manager makes for each worker."""


@dataclass(frozen=True)
class Load:
    source: LadderSource
    settings: Settings
    before: Callable[[], None] | None


@dataclass(frozen=True)
class Switch:
    """Change the parameters or threads. The reply is False if that needs a new process."""

    settings: Settings


@dataclass(frozen=True)
class Run:
    step: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


@dataclass(frozen=True)
class MeasureMachine:
    threads: int | None


@dataclass(frozen=True)
class Locate:
    """Asks where a call that does not return has got to."""


@dataclass(frozen=True)
class Done:
    value: Any


@dataclass(frozen=True)
class Failed:
    error: UsageError | RungFailed


@dataclass(frozen=True)
class Location:
    frames: list[str]
    """Lines as in a traceback, the innermost last."""


Request = Load | Switch | Run | MeasureMachine
Reply = Done | Failed


def packed(message: Request | Reply | Locate | Location) -> bytes:
    """Pickled twice, so that a thread can receive it without importing what it holds."""
    return pickle.dumps(pickle.dumps(message))


def send(pipe: IO[bytes], packet: bytes) -> None:
    with suppress(OSError):  # the other side has died, which the next read will show
        pipe.write(packet)
        pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[bytes]:
    """Each message, for `pickle.loads`, until the other side has gone."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
