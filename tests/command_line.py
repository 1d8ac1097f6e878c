"""Running `vecladder` as a user does, in a process of its own."""

import csv
import json
import subprocess
import sys
import textwrap

COMMAND = [sys.executable, "-P", "-m", "vecladder"]
HEADER = """\
import numpy as np

def setup(n, rng):
    return (rng.normal(size=n),)
"""
LOOP = """
def loop(x):
    return np.array([2 * value for value in x])
"""
FAST = """
def fast(x):
    return 2 * x
"""


def write_ladder(folder, *parts, name="mine.py"):
    file = folder / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(map(textwrap.dedent, parts)), encoding="utf-8")
    return file


def vecladder(*arguments, cwd=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=280
    )
    assert "Traceback" not in done.stderr
    return done


def check(*arguments):
    """(exit status, the first ladder's JSON with its rungs by name)."""
    done = vecladder("check", *arguments, "--json")
    ladder = json.loads(done.stdout)["ladders"][0]
    ladder["rungs"] = {rung["name"]: rung for rung in ladder["rungs"]}
    ladder["verdicts"] = {name: rung["verdict"] for name, rung in ladder["rungs"].items()}
    return done.returncode, ladder


def csv_rows(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return {(row["rung"], int(row["n"])): row for row in csv.DictReader(file)}
