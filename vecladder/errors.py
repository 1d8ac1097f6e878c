"""Errors as users should see them: the cause, and only their own frames."""

import os
import sysconfig
import traceback
from itertools import compress
from pathlib import Path

_OURS = f"{Path(__file__).parent}{os.sep}"
LIBRARY_FOLDERS = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


class UsageError(ValueError):
    """The command cannot run as asked. The message is all that the user needs."""


class CannotWrite(UsageError):
    """The output folder or its disk is at fault, and no ladder is."""


class RungFailed(Exception):
    """A rung, or `setup`, took a whole step down with it."""

    def __init__(self, name: str, summary: str, traceback: str = "", crashed: bool = False) -> None:
        super().__init__(name, summary, traceback, crashed)
        self.name, self.summary, self.traceback, self.crashed = name, summary, traceback, crashed


def user_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    shown = users_frames([frame.filename for frame in summary.stack])
    summary.stack[:] = compress(summary.stack, shown)
    return encodable("".join(summary.format()).rstrip())


def users_frames(files: list[str]) -> list[bool]:
    """Of a stack, outermost first: all but ours and the library frames that lie between ours."""
    last = max((at for at, file in enumerate(files) if file.startswith(_OURS)), default=-1)
    return [
        not file.startswith((_OURS, "<frozen ", *(LIBRARY_FOLDERS if at < last else ())))
        for at, file in enumerate(files)
    ]


def one_line(error: BaseException) -> str:
    try:
        first_line = encodable(str(error)).strip().partition("\n")[0]
    except Exception:  # its own __str__ is broken
        first_line = ""
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__


def encodable(text: str) -> str:
    """Python keeps the bytes of a file name that is not UTF-8 as characters that none can print."""
    return text.encode(errors="backslashreplace").decode()
