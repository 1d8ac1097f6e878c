"""Errors as users should see them: the cause, and only their own frames."""

import traceback
from pathlib import Path

OUR_FRAMES = (f"{Path(__file__).parent}/", "<frozen ")


class UsageError(ValueError):
    """The command cannot run as asked. The message is all that the user needs."""


class RungFailed(Exception):
    """A rung, or `setup`, took a whole step down with it."""

    def __init__(self, name: str, summary: str, traceback: str = "", crashed: bool = False) -> None:
        super().__init__(name, summary, traceback, crashed)
        self.name, self.summary, self.traceback, self.crashed = name, summary, traceback, crashed


def user_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [
        frame for frame in summary.stack if not frame.filename.startswith(OUR_FRAMES)
    ]
    return "".join(summary.format()).rstrip()


def one_line(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
