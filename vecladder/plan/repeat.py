"""The command that shows one failure again."""

import os
import re
import shlex
from pathlib import Path

from vecladder.load.targets import is_built_in
from vecladder.plan.grid import as_typed
from vecladder.results.model import Failure
from vecladder.settings import Settings


def repeat_command(file: Path, settings: Settings, failure: Failure) -> str:
    target = file.stem if is_built_in(file) else re.sub("^-", "./-", file.as_posix())
    words: list[object] = ["vecladder", "check", target]
    words += ["--sizes", failure.n, "--seed", failure.seed]
    for name, value in settings.params.items():
        if name != "threads":
            words += ["--param", f"{name}={as_typed(value)}"]
    if settings.tolerance:
        words += ["--rtol", settings.tolerance.rtol, "--atol", settings.tolerance.atol]
    if settings.strict:
        words += ["--strict"]
    if settings.threads:
        words += ["--threads", settings.threads]
    if settings.timeout != Settings.timeout:
        words += ["--timeout", f"{settings.timeout:g}"]
    if settings.memory_limit:
        words += ["--memory", f"{settings.memory_limit / 1e9:g}"]
    return " ".join(_quoted(str(word)) for word in words)


def _quoted(word: str) -> str:
    quoted = shlex.quote(word)
    # cmd.exe knows only double quotes.
    return '"{}"'.format(word.replace('"', '""')) if os.name == "nt" and quoted != word else quoted
