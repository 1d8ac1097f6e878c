"""A commit's code, or the working tree's, made ready to import. The repository is only read."""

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
from vecladder.git import environment_without_hook, git, top_level
from vecladder.project.config import Project, import_roots
from vecladder.project.imports import Version

COMPILED_SOURCES = {
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".rs", ".f", ".f90"),
    *(".pyx", ".pxd", ".pxi"),
}
_BINARIES = {".so", ".pyd", ".dll", ".dylib"}
_NEVER_BUILT = {"benchmarks", "doc", "docs", "examples", "test", "tests"}
# With these, git writes every file, however deep, and runs and changes nothing in the repository.
_EXPORT_SETTINGS = [
    *("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"),
    *("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.longpaths=true"),
]
_LINES_OF_A_FAILED_BUILD = 20


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="vecladder-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def same_text(one: Path, other: Path) -> bool:
    """Line ends do not count, since git may change them when it checks a file out."""
    if not (one.is_file() and other.is_file()):
        return False
    return one.read_bytes().splitlines() == other.read_bytes().splitlines()


def working_version(project: Project, scratch: Path) -> Version:
    """The code on disk. An extension is built afresh, since the one in place may be stale."""
    top, files = top_level(project.root), _working_files(project.root)
    scratch.mkdir(exist_ok=True)
    roots = _roots(project, project.root, files)
    if _is_compiled(files, _generated_files(project.root)) and _can_be_built(project.root):
        for file in _working_files(top):
            (scratch / "tree" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(top / file, scratch / "tree" / file)
        copy = scratch / "tree" / project.root.relative_to(top)
        roots.insert(0, _build(copy, scratch, "the working tree"))
    return Version(top, top, tuple(roots), scratch)


def commit_version(project: Project, commit: str, scratch: Path) -> Version:
    """The commit's files in `scratch`, with its extensions built or borrowed."""
    top, tree = top_level(project.root), scratch / "tree"
    _export(top, commit, tree, scratch / "index")
    root = tree / project.root.relative_to(top)
    files = [file.relative_to(root) for file in root.rglob("*") if file.is_file()]
    roots, generated = _roots(project, root, files), _generated_files(project.root)
    if _is_compiled(files, generated) and _can_be_built(root):
        roots.insert(0, _build(root, scratch, f"commit {commit[:8]}"))
    else:
        _require_same_binaries(project.root, root, files, generated, commit)
        for file in generated:
            if (root / file).parent.is_dir() and not (root / file).exists():
                shutil.copy(project.root / file, root / file)
    return Version(top, tree, tuple(roots), scratch)


def _export(repository: Path, commit: str, tree: Path, index: Path) -> None:
    """Write the files as a checkout would. `git archive` leaves out some and rewrites others."""
    tree.mkdir(parents=True, exist_ok=True)
    for command in (
        ["read-tree", commit],
        ["checkout-index", "-a", f"--prefix={tree.as_posix()}/"],
    ):
        git(repository, *_EXPORT_SETTINGS, *command, GIT_INDEX_FILE=str(index))
    for entry in git(repository, "ls-tree", "-rz", commit).split("\0"):
        if entry.startswith("160000"):  # a submodule
            description, path = entry.split("\t", 1)
            if (repository / path / ".git").exists():
                _export(repository / path, description.split()[-1], tree / path, index)


def _ls_files(folder: Path, *options: str) -> list[Path]:
    names = git(folder, "ls-files", "-z", *options).split("\0")
    return [Path(name) for name in dict.fromkeys(names) if name and (folder / name).is_file()]


def _working_files(folder: Path) -> list[Path]:
    """What `git add --all` would commit, without what a build or an environment has left."""
    new = _ls_files(folder, "--others", "--exclude-standard")
    return _ls_files(folder, "--cached", "--recurse-submodules") + [
        file
        for file in new
        if file.suffix not in _BINARIES and not {"build", "site-packages"} & set(file.parts)
    ]


def _generated_files(root: Path) -> list[Path]:
    """Files among the code that are not its source, such as `_version.py` and extensions."""
    ignored = _ls_files(root, "--others", "--ignored", "--exclude-standard", "--directory")
    new = _ls_files(root, "--others", "--exclude-standard")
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


def _is_compiled(files: list[Path], generated: list[Path]) -> bool:
    return bool(_compiled_sources(files)) or any(file.suffix in _BINARIES for file in generated)


def _can_be_built(root: Path) -> bool:
    if (root / "setup.py").is_file():
        return True
    try:
        return "build-system" in tomllib.loads((root / "pyproject.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return False


def _require_same_binaries(
    working: Path, root: Path, files: list[Path], generated: list[Path], commit: str
) -> None:
    """A commit that cannot be built borrows the working tree's extensions, if they are the same."""
    binaries = [file for file in generated if file.suffix in _BINARIES]
    changed = [f for f in _compiled_sources(files) if not same_text(working / f, root / f)]
    if binaries and changed:
        raise UsageError(
            f"{changed[0]} differs from commit {commit[:8]}, so {binaries[0]} is not "
            "that commit's, and it has no setup.py or [build-system] to build its own with"
        )


def _build(source: Path, scratch: Path, what: str) -> Path:
    """Build a wheel and unpack it. That needs no network if the build's tools are installed."""
    import build

    try:
        needed = build.ProjectBuilder(source).build_system_requires
    except build.BuildException as error:
        raise UsageError(f"building {what} failed: {error}") from None
    installed = not any(any(build.check_dependency(requirement)) for requirement in needed)
    isolation = ["--no-isolation", "--skip-dependency-check"] if installed else []
    done = subprocess.run(
        [sys.executable, "-P", "-m", "build", "-w", *isolation, "-o", scratch / "wheel", source],
        # The copy has no tags to take a version from.
        env={"SETUPTOOLS_SCM_PRETEND_VERSION": "0"} | environment_without_hook(),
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
