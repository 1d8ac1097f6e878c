"""Generated git repositories, and vecladder installed from its wheel to run in them."""

import os
import shutil
import subprocess
import sys
import sysconfig
import textwrap
import venv
import zipfile
from pathlib import Path

import pytest

from vecladder.git import environment_without_hook

ROOT = Path(__file__).resolve().parents[3]
PYPROJECT = '[project]\nname = "toy"\nversion = "1"\n\n[tool.vecladder]\nladders = ["ladders"]\n'
CORE = """\
import time


def double(x):
    time.sleep({seconds})
    return {result}
"""
CACHED = """\
import functools
import time

import numpy as np


@functools.cache
def _double(content):
    time.sleep(0.03)
    return 2 * np.frombuffer(content)


def double(x):
    return _double(x.tobytes()).copy()
"""
LADDER = """\
import numpy as np

from toy.core import double

__all__ = ["loop", "fast"]
SIZES = (1000,)


def setup(n, rng):
    return (rng.random(n),)


def loop(x):
    return np.array([2 * value for value in x])


def fast(x):
    return double(x)
"""


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The folder that installing our wheel fills."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    builders = pytest.importorskip("hatchling.builders.wheel")
    folder = tmp_path_factory.mktemp("wheel")
    (file,) = builders.WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(file) as archive:
        archive.extractall(folder / "site-packages")
    return folder / "site-packages"


class Repository:
    """With an environment of its own, inside it, that holds our wheel and borrows the rest."""

    def __init__(self, root, wheel):
        self.root = root
        venv.create(root / ".venv", symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", {"base": root / ".venv", "platbase": root / ".venv"})
        self.packages = Path(paths["purelib"])
        self.python = Path(paths["scripts"], Path(sys.executable).name)
        self.add_to_path("borrowed", wheel, sysconfig.get_path("purelib"))
        if os.name == "nt":  # Wine 8 aborts in it, and shutil can do without it
            (self.packages / "wine.pth").write_text(
                "import _winapi; vars(_winapi).pop('CopyFile2', 0)"
            )
        home = dict.fromkeys(("HOME", "USERPROFILE"), str(root.parent))
        self.variables = environment_without_hook() | home | {"PYTHONIOENCODING": "utf-8"}
        for name in (
            "PYTHONPATH",
            "PYTEST_ADDOPTS",
            "PYTEST_XDIST_WORKER",
            "PYTHONDONTWRITEBYTECODE",
        ):
            self.variables.pop(name, None)
        self.git("init", "-q", "-b", "main")
        self.write(".gitignore", ".venv/\n.asv/\n")

    def add_to_path(self, name, *folders):
        """Python 3.11 reads a .pth file in the locale's encoding, so it is kept to ASCII."""
        line = f"import sys; sys.path += {[*map(str, folders)]!a}"
        (self.packages / f"{name}.pth").write_text(line, encoding="ascii")

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        command = ["git", *who, *arguments]
        return subprocess.check_output(
            command, cwd=self.root, env=self.variables, encoding="utf-8"
        ).strip()

    def commit(self, subject="Change"):
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(textwrap.dedent(text), encoding="utf-8")

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        self.write(name, text.replace(old, new))

    def core(self, seconds=0, result="2 * x", folder="toy"):
        self.write(f"{folder}/__init__.py", "")
        self.write(f"{folder}/core.py", CORE.format(seconds=seconds, result=result))

    def adopt(self, folder="toy"):
        """A package, a ladder that calls it, and the two lines."""
        self.write("pyproject.toml", PYPROJECT)
        self.write("ladders/double.py", LADDER)
        self.core(folder=folder)

    def run(self, module, *arguments, cwd="."):
        """(the exit status, all that it printed)."""
        done = subprocess.run(
            [self.python, "-P", "-m", module, *map(str, arguments)],
            cwd=self.root / cwd,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        return done.returncode, done.stdout.strip()

    def state(self):
        """Every file of the working tree and of .git."""
        files = (file for file in self.root.rglob("*") if ".venv" not in file.parts)
        return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.fixture
def repository(tmp_path, wheel):
    return Repository(tmp_path / "my projéct θ", wheel)


@pytest.fixture
def project(repository):
    repository.adopt()
    repository.commit("Start")
    return repository
