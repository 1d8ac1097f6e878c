"""A generated git repository with this project's asv set-up around a toy ladder."""

import json
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
LADDER = '''"""A toy."""
import time

import numpy as np

from impls.toys._pace import SECONDS

__all__ = {rungs!r}
SIZES = (10, 1000, 100_000)
MAX_SIZE = {{"loops": 1000}}


def setup(n, rng):
    return (rng.random(n * {width}),)


def loops(x):
    time.sleep(0.001)
    return [value + 1 for value in x]


def arrays(x):
    time.sleep(SECONDS)
    return x + 1
'''


class Project:
    def __init__(self, root):
        self.root = root

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *who, *arguments], cwd=self.root, text=True).strip()

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def ladder(self, rungs=("loops", "arrays"), width=1, name="toy"):
        self.write(f"impls/toys/{name}.py", LADDER.format(rungs=list(rungs), width=width))

    def pace(self, seconds):
        self.write("impls/toys/_pace.py", f"SECONDS = {seconds}\n")

    def commit(self, subject="Change"):
        self.git("add", "--all")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Real asv, except that its environment borrows our packages and installs by copying."""
    from asv.machine import Machine
    from asv.plugins.virtualenv import Virtualenv

    def borrow_packages(environment):
        venv.create(environment._path, symlinks=True)
        (packages,) = Path(environment._path).glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        Path(environment._path, "bin", "pip").symlink_to("python")  # asv only looks for it

    project = Project(tmp_path / "project")
    for folder in ("benchmarks", "vecladder"):
        unwanted = shutil.ignore_patterns("__pycache__", "peers")
        shutil.copytree(ROOT / folder, project.root / folder, ignore=unwanted)
    conf = json.loads((ROOT / "asv.conf.json").read_text())
    conf["build_command"] = []
    conf["install_command"] = [  # like pip, it leaves what Numba wrote beside the sources
        "in-dir={env_dir} /bin/sh -c 'cd lib/*/site-packages"
        ' && rm -f impls/*/*.py impls/*/*/*.pyc && cp -r "$0"/impls .\' {build_dir}'
    ]
    project.write("asv.conf.json", json.dumps(conf))
    project.write(".gitignore", (ROOT / ".gitignore").read_text())
    project.write("impls/__init__.py", "")
    project.write("impls/toys/__init__.py", "")
    project.pace(0.002)
    project.git("init", "-q")

    monkeypatch.setattr(Virtualenv, "_setup", borrow_packages)
    monkeypatch.setattr(Machine, "hardcoded_machine_name", None)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(project.root)
    return project
