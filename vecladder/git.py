"""The one way to run git. It only reads: the user's index, working tree and refs stay as they are.

Keep to plumbing and `status`: `git diff` and `git describe --dirty` rewrite the index in passing.
"""

import os
import subprocess
from functools import cache
from pathlib import Path

from vecladder.errors import UsageError

# These carry `git -c` settings, such as safe.directory. git itself hands them to submodules.
_SETTINGS = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0"}


def git(folder: Path, *arguments: str, **environment: str) -> str:
    """What git prints in `folder`, less the last newline. A failure is a `UsageError`."""
    return _run(["-C", str(folder), *arguments], outside_hook() | _READ_ONLY | environment)


def outside_hook() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _hook_variables()}


@cache
def _hook_variables() -> frozenset[str]:
    """What git sets for a hook. Inherited, they aim every git command at the commit being made."""
    return frozenset(_run(["rev-parse", "--local-env-vars"], dict(os.environ)).split()) - _SETTINGS


def describe(folder: Path) -> str | None:
    """The short hash of HEAD, with "-dirty" after uncommitted changes. None without git."""
    try:
        changed = git(folder, "status", "--porcelain", "--untracked-files=no")
        return git(folder, "rev-parse", "--short", "HEAD") + ("-dirty" if changed else "")
    except UsageError:
        return None


def resolve(folder: Path, revision: str) -> str:
    """The hash of a commit, or an error that says how to get it."""
    shallow = is_shallow(folder)
    try:
        return git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UsageError:
        message = f"git knows no commit {revision!r} here"
        if shallow:
            message += (
                ". This clone is shallow, so it lacks older commits and other branches: run "
                "`git fetch --unshallow`, or `git fetch origin BRANCH` and name FETCH_HEAD. "
                "With actions/checkout, set `fetch-depth: 0`"
            )
        raise UsageError(message) from None


def is_shallow(folder: Path) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository") == "true"


def _run(arguments: list[str], environment: dict[str, str]) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], capture_output=True, stdin=subprocess.DEVNULL, env=environment
        )
    except OSError as error:
        raise UsageError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise UsageError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n")
