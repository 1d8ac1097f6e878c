"""The one way to run git. It only reads: the user's index, working tree and refs stay as they are.

Keep to plumbing and `status`: `git diff` and `git describe --dirty` rewrite the index in passing.
"""

import io
import os
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from vecladder.errors import UsageError

# These carry `git -c` settings, such as safe.directory. git itself hands them to submodules.
_SETTINGS = {"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"}
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0"}


def git(folder: Path, *arguments: str, stdin: str = "", **environment: str) -> str:
    """What git prints in `folder`, without the last newline. A failure is a `UsageError`."""
    variables = environment_without_hook() | _READ_ONLY | environment
    return _run(["-C", str(folder), *arguments], variables, stdin)


def environment_without_hook() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _hook_variables()}


@cache
def _hook_variables() -> frozenset[str]:
    """What git sets for a hook. Inherited, they aim every git command at the commit being made."""
    return frozenset(_run(["rev-parse", "--local-env-vars"], dict(os.environ)).split()) - _SETTINGS


def top_level(folder: Path) -> Path:
    """The top of the working tree that holds the folder."""
    return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()


def log(folder: Path, line_format: str, *arguments: str) -> list[str]:
    """One line for each commit, as text that can be printed whatever the commit's encoding."""
    options = ["-z", "--no-show-signature", "--encoding=UTF-8", f"--format={line_format}"]
    output = git(folder, "log", *options, *arguments, "--")
    return output.encode(errors="surrogateescape").decode(errors="replace").split("\0")[:-1]


def read_blobs(folder: Path, blobs: list[str]) -> Iterator[bytes]:
    """The content of each, from one call of git."""
    if blobs:
        text = git(folder, "cat-file", "--batch=%(objectsize)", stdin="\n".join([*blobs, ""]))
        output = io.BytesIO(text.encode(errors="surrogateescape"))
        for _ in blobs:
            yield output.read(int(output.readline()))
            output.readline()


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
        if not git(folder, "rev-list", "-1", "--all"):
            message += ", since this repository has no commit yet"
        elif shallow:
            message += (
                ". This clone is shallow, so it lacks older commits and other branches: run "
                "`git fetch --unshallow`, or `git fetch origin BRANCH` and name FETCH_HEAD. "
                "With actions/checkout, set `fetch-depth: 0`"
            )
        raise UsageError(message) from None


def is_shallow(folder: Path) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository") == "true"


def _run(arguments: list[str], environment: dict[str, str], stdin: str = "") -> str:
    try:
        done = subprocess.run(
            ["git", *arguments], capture_output=True, input=stdin.encode(), env=environment
        )
    except OSError as error:
        raise UsageError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise UsageError(f"git: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n")
