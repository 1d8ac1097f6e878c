"""A commit's code, or the working tree's, made ready to import. The repository is only read."""

import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from vecladder.errors import UsageError
from vecladder.git import git, outside_hook
from vecladder.project.config import Project, import_roots
from vecladder.project.imports import Version

COMPILED_SOURCES = {
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".rs", ".f", ".f90"),
    *(".pyx", ".pxd", ".pxi"),
}
_BINARIES = {".so", ".pyd", ".dll", ".dylib"}
_NEVER_BUILT = {"benchmarks", "doc", "docs", "examples", "test", "tests"}
# A private index, with nothing written to the repository and none of its hooks run.
_PLAIN = [
    *("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"),
    *("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"),
]
_LINES_OF_A_FAILED_BUILD = 20


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="vecladder-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def top_of(project: Project) -> Path:
    return Path(git(project.root, "rev-parse", "--show-toplevel")).resolve()


def working_version(project: Project, scratch: Path) -> Version:
    """The code on disk. An extension is built afresh, since the one in place may be stale."""
    top, files = top_of(project), _working_files(project.root)
    scratch.mkdir(exist_ok=True)
    roots = _roots(project, project.root, files)
    if _is_compiled(files, _products(project.root)) and _can_be_built(project.root):
        for file in _working_files(top):
            (scratch / "tree" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(top / file, scratch / "tree" / file)
        copy = scratch / "tree" / project.root.relative_to(top)
        roots.insert(0, _build(copy, scratch, "the working tree"))
    return Version(top, top, tuple(roots), scratch)


def commit_version(project: Project, commit: str, scratch: Path) -> Version:
    top, tree = top_of(project), scratch / "tree"
    _export(top, commit, tree, scratch / "index")
    root = tree / project.root.relative_to(top)
    files = [file.relative_to(root) for file in root.rglob("*") if file.is_file()]
    roots, products = _roots(project, root, files), _products(project.root)
    if _is_compiled(files, products) and _can_be_built(root):
        roots.insert(0, _build(root, scratch, f"commit {commit[:8]}"))
    else:
        _refuse_other_binaries(project.root, root, files, products, commit)
        for file in products:
            if (root / file).parent.is_dir() and not (root / file).exists():
                shutil.copy(project.root / file, root / file)
    return Version(top, tree, tuple(roots), scratch)


def _export(repository: Path, commit: str, tree: Path, index: Path) -> None:
    """As a checkout would write it. `git archive` leaves out files and rewrites others."""
    tree.mkdir(parents=True, exist_ok=True)
    for command in (
        ["read-tree", commit],
        ["checkout-index", "-a", f"--prefix={tree.as_posix()}/"],
    ):
        git(repository, *_PLAIN, *command, GIT_INDEX_FILE=str(index))
    for entry in git(repository, "ls-tree", "-rz", commit).split("\0"):
        if entry.startswith("160000"):
            description, path = entry.split("\t", 1)
            if (repository / path / ".git").exists():
                _export(repository / path, description.split()[-1], tree / path, index)


def _listed(folder: Path, *options: str) -> list[Path]:
    names = git(folder, "ls-files", "-z", *options).split("\0")
    return [Path(name) for name in dict.fromkeys(names) if name and (folder / name).is_file()]


def _working_files(folder: Path) -> list[Path]:
    """What `git add --all` would commit, less what a build or an environment has left."""
    new = _listed(folder, "--others", "--exclude-standard")
    return _listed(folder, "--cached", "--recurse-submodules") + [
        file
        for file in new
        if file.suffix not in _BINARIES and not {"build", "site-packages"} & set(file.parts)
    ]


def _products(root: Path) -> list[Path]:
    """Files among the code that are not its source, such as `_version.py` and extensions."""
    ignored = _listed(root, "--others", "--ignored", "--exclude-standard", "--directory")
    new = _listed(root, "--others", "--exclude-standard")
    return [
        file
        for file in ignored + [file for file in new if file.suffix in _BINARIES]
        if (root / file).with_name("__init__.py").is_file()
        or ((root / file).parent in import_roots(root) and file.suffix in _BINARIES)
    ]


def _roots(project: Project, root: Path, files: list[Path]) -> list[Path]:
    """The usual places, and wherever else a package lies that installing the project provides."""
    packages = {project.package}
    with suppress(metadata.PackageNotFoundError, ValueError):
        packages.update(file.parts[0] for file in metadata.files(project.name) or ())
    others = [
        root / file.parent.parent
        for file in files
        if file.name == "__init__.py"
        and file.parent.name in packages
        and not _NEVER_BUILT & set(file.parts[:-2])
        and not (root / file.parent.parent / "__init__.py").exists()
    ]
    return list(dict.fromkeys([*import_roots(root), *others]))


def _compiled_sources(files: list[Path]) -> list[Path]:
    return [
        file
        for file in files
        if file.suffix.lower() in COMPILED_SOURCES and file.parts[0] not in _NEVER_BUILT
    ]


def _is_compiled(files: list[Path], products: list[Path]) -> bool:
    return bool(_compiled_sources(files)) or any(file.suffix in _BINARIES for file in products)


def _can_be_built(root: Path) -> bool:
    if (root / "setup.py").is_file():
        return True
    try:
        return "build-system" in tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return False


def _refuse_other_binaries(
    working: Path, root: Path, files: list[Path], products: list[Path], commit: str
) -> None:
    binaries = [file for file in products if file.suffix in _BINARIES]
    _, changed, gone = filecmp.cmpfiles(working, root, _compiled_sources(files), shallow=False)
    if binaries and (changed or gone):
        raise UsageError(
            f"{(changed or gone)[0]} differs from commit {commit[:8]}, so {binaries[0]} is not "
            "that commit's, and it has no setup.py or [build-system] to build its own with"
        )


def _build(source: Path, scratch: Path, what: str) -> Path:
    """Build a wheel and unpack it. That needs no network if the build's tools are installed."""
    import build

    try:
        needed = build.ProjectBuilder(source).build_system_requires
    except build.BuildException as error:
        raise UsageError(f"building {what} failed: {error}") from None
    at_hand = not any(any(build.check_dependency(requirement)) for requirement in needed)
    isolation = ["--no-isolation", "--skip-dependency-check"] if at_hand else []
    done = subprocess.run(
        [sys.executable, "-P", "-m", "build", "-w", *isolation, "-o", scratch / "wheel", source],
        env={"SETUPTOOLS_SCM_PRETEND_VERSION": "0"} | outside_hook(),  # the copy has no tags
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        log = "\n".join(done.stdout.splitlines()[-_LINES_OF_A_FAILED_BUILD:])
        raise UsageError(f"building {what} failed:\n{log}")
    with zipfile.ZipFile(next((scratch / "wheel").glob("*.whl"))) as wheel:
        wheel.extractall(scratch / "built")
    return scratch / "built"
