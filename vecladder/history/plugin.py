"""The asv plugin. It runs commits with the installed packages, and describes the machine itself."""

import atexit
import os
import pickle
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import psutil
from asv import util
from asv.console import log
from asv.environment import Environment, EnvironmentUnavailable
from asv.machine import Machine, MachineCollection

from vecladder.errors import UsageError
from vecladder.git import environment_without_hook
from vecladder.history.session import PROJECT, SESSION, VERSION
from vecladder.measure.machine import cpu_quota
from vecladder.measure.threads import pool_sizes
from vecladder.project.config import required_project
from vecladder.project.imports import Version
from vecladder.project.versions import commit_version, scratch_folder
from vecladder.worker.process_tree import ProcessTree
from vecladder.worker.protocol import OUTPUT_ENCODING

UNPACKED_COMMITS = 10
"""This many stay unpacked and compiled, for rounds that go back and forth between them."""
_LONGEST_SOCKET_FOLDER = 107 - len("/asv-forkserver-12345678/socket")  # unix(7) allows no more


def setup() -> None:
    """asv calls this before every command. A description that the user gave is kept."""
    until_exit = ExitStack()
    until_exit.enter_context(session(Path.cwd()))
    atexit.register(until_exit.close)
    try:
        MachineCollection.load(Machine.get_unique_machine_name())
    except util.UserError:
        description = describe_machine()
        MachineCollection.save(description["machine"], description)
        Machine.hardcoded_machine_name = description["machine"]


@contextmanager
def session(project: Path) -> Iterator[Path]:
    """Yields the folder that the processes of one asv command share.

    asv runs git itself, `git checkout -f` among others, so a hook's variables are removed.
    """
    with scratch_folder() as folder:
        before = dict(os.environ)
        _set_variables(environment_without_hook() | {SESSION: str(folder), PROJECT: str(project)})
        try:
            yield folder
        finally:
            _set_variables(before)


def _set_variables(variables: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(variables)


def describe_machine(name: str | None = None) -> dict[str, str]:
    """asv's description, named after the processor and without what an update would change."""
    found = Machine.get_defaults()
    found["cpu"] = found["cpu"] or platform.processor()  # on Windows, asv finds none
    found["num_cpu"] = str(cpu_quota() or found["num_cpu"])
    hardware = f"{found['cpu'] or found['arch']} {found['num_cpu']} cpus".lower()
    words = re.findall(r"[a-z0-9]+", re.sub(r"\(\w+\)|@ \S+|\d+-core|processor", "", hardware))
    return {**found, "machine": name or "-".join(words), "os": platform.system(), "ram": ""}


class SameInterpreter(Environment):
    """This Python with its packages, and one commit of the project in front of them.

    A version that the matrix pins is installed in a folder of its own, which comes first too.
    """

    tool_name = "vecladder"
    matches_python_fallback = False

    def __init__(self, conf: Any, python: str, requirements: Any, variables: Any) -> None:
        if not self.matches(python):
            raise EnvironmentUnavailable(f"run asv from Python {python} to time that version")
        self._requirements = requirements  # asv's own __init__ reads it before it sets it
        super().__init__(conf, python, requirements, variables)
        self._versions: dict[str, Version] = {}
        self._commit: str | None = None
        self._pinned = Path(self._path, "site-packages")  # that name marks it as a library's
        # macOS is not safe to fork, and Windows cannot.
        if sys.platform == "linux" and len(tempfile.gettempdirb()) <= _LONGEST_SOCKET_FOLDER:
            conf.launch_method = conf.launch_method or "forkserver"

    @classmethod
    def matches(cls, python: str) -> bool:
        return python == "{}.{}".format(*sys.version_info)

    @property
    def installed_commit_hash(self) -> str | None:
        return self._commit

    def create(self) -> None:
        pins = [f"{name.removeprefix('pip+')}=={v}" for name, v in self.requirements.items() if v]
        if pins and not self._pinned.is_dir():
            log.info(f"Installing {' '.join(pins)}")
            part = self._pinned.with_suffix(".part")
            util.check_call([sys.executable, "-m", "pip", "install", "-Ut", str(part), *pins])
            part.rename(self._pinned)

    def install_project(self, conf: Any, repo: Any, commit_hash: str) -> None:
        self._commit = None
        version = self._versions.pop(commit_hash, None) or self._unpack(commit_hash)
        self._versions[commit_hash], self._commit = version, commit_hash
        if len(self._versions) > UNPACKED_COMMITS:
            oldest = self._versions.pop(next(iter(self._versions)))
            shutil.rmtree(oldest.scratch, ignore_errors=True)

    def run(self, args: list[str], **options: Any) -> Any:
        assert self._commit
        version = self._versions[self._commit]
        variables = {
            **(pool_sizes(quota) if (quota := cpu_quota()) else {}),
            **options.pop("env", os.environ),
            **version.environment(),
            "PYTHONIOENCODING": OUTPUT_ENCODING,
        }
        variables[VERSION] = str(version.scratch / "version.pickle")
        # asv drops PYTHONPATH unless it finds it under this name.
        paths = [str(self._pinned), *filter(None, [variables.get("PYTHONPATH")])]
        variables["PYTHONPATH"] = variables["ASV_PYTHONPATH"] = os.pathsep.join(paths)
        # On Windows, asv notices Ctrl-C only between its dots, and leaves the process running.
        options["dots"] = options.get("dots", True) or (lambda: None)
        try:
            return util.check_output([sys.executable, *args], env=variables, **options)
        except KeyboardInterrupt:
            for child in psutil.Process().children():
                ProcessTree(child.pid).kill()
            raise

    def _unpack(self, commit: str) -> Version:
        scratch = Path(tempfile.mkdtemp(dir=os.environ[SESSION]))
        try:
            version = commit_version(required_project(Path(os.environ[PROJECT])), commit, scratch)
        except UsageError as error:
            log.error(str(error))
            raise util.ProcessError(["build", commit], 1, "", str(error)) from None
        (scratch / "version.pickle").write_bytes(pickle.dumps(version))
        return version
