"""The ladders of any commit, read from git and never imported."""

import ast
import hashlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from vecladder.errors import UsageError


@dataclass(frozen=True)
class Kernel:
    rungs: tuple[str, ...]
    code: str
    """A digest of its file and of all that it imports from `impls`, less comments and docs."""


@dataclass(frozen=True)
class _Source:
    code: str
    imports: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()


def git(*arguments: str, **environment: str) -> str:
    done = subprocess.run(
        ["git", *arguments], capture_output=True, encoding="utf-8", env=os.environ | environment
    )
    if done.returncode:
        raise UsageError(f"git {arguments[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()


def resolve(revision: str) -> str:
    try:
        return git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except UsageError:
        raise UsageError(f"git knows no commit {revision!r} here") from None


def snapshot() -> str:
    """A commit on no branch: HEAD with `impls` as it is on disk. asv can only run commits."""
    if git("rev-parse", "--is-shallow-repository") == "true":  # asv's clone would not see it
        raise UsageError("this clone is shallow: run `git fetch --unshallow` first")
    who = {
        f"GIT_{role}_{field}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in [("NAME", "vecladder"), ("EMAIL", ""), ("DATE", "@0 +0000")]
    }
    with tempfile.TemporaryDirectory() as scratch:
        index = f"{scratch}/index"
        git("read-tree", "HEAD", GIT_INDEX_FILE=index)
        git("add", "--all", "impls", GIT_INDEX_FILE=index)
        tree = git("write-tree", GIT_INDEX_FILE=index)
    return git("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Working tree", tree, **who)


def kernels_at(commit: str) -> dict[str, Kernel]:
    sources, ladders = {}, {}
    for entry in filter(None, git("ls-tree", "-rz", commit, "impls").split("\0")):
        description, name = entry.split("\t", 1)
        if (path := PurePosixPath(name)).suffix == ".py":
            module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
            sources[module] = _source(description.split()[-1])
            if path.match("impls/[!_]*/[!_.]*.py"):
                ladders[path.stem] = module
    return {
        kernel: Kernel(sources[module].exports, _digest_with_imports(module, sources))
        for kernel, module in ladders.items()
    }


def _digest_with_imports(module: str, sources: dict[str, _Source]) -> str:
    reached = [module]
    for name in reached:
        reached += {other for other in sources[name].imports if other in sources} - {*reached}
    return hashlib.sha256("".join(sources[n].code for n in sorted(reached)).encode()).hexdigest()


@cache
def _source(blob: str) -> _Source:
    try:
        tree = ast.parse(git("cat-file", "blob", blob))
    except SyntaxError:
        return _Source(blob)  # running it will show the failure
    imports: list[str] = []
    exports: tuple[str, ...] = ()
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as docstring):
                docstring.value = ""
            case ast.Import(names=names):
                imports += [alias.name for alias in names]
            case ast.ImportFrom(module=str(origin), names=names):
                imports += [origin, *(f"{origin}.{alias.name}" for alias in names)]
            case ast.Assign(targets=[ast.Name(id="__all__")], value=listed):
                constants = (part for part in ast.walk(listed) if isinstance(part, ast.Constant))
                exports = tuple(str(constant.value) for constant in constants)
    return _Source(ast.dump(tree), tuple(imports), exports)
