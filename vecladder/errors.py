"""Errors as users should see them: the cause, and only their own frames."""

import traceback
from pathlib import Path

_OURS = (str(Path(__file__).parent) + "/", "<frozen importlib")


class UsageError(ValueError):
    """The command cannot run as asked. The message is all that the user needs."""


def user_traceback(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(_OURS)]
    return "".join(summary.format()).rstrip()


def one_line(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
