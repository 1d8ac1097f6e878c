"""The manual's examples run as they stand, and its links lead somewhere.

A page's `python` blocks form one script; one that starts with `# file: NAME` is saved instead.
Its `sh` lines that start with `vecladder` must exit with 0, or with what their comment says.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.command_line import vecladder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(page):
    return re.findall(r"^vecladder (.*)", "".join(blocks(page, "sh")), re.MULTILINE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") or commands(p)], ids=lambda page: page.stem
)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", copy_function=shutil.copy)
    script = ""
    for block in blocks(page, "python"):
        if name := re.match(r"# file: (\S+)", block):
            (tmp_path / name[1]).write_text(block, encoding="utf-8")
        else:
            script += block
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for command in commands(page):
        done = vecladder(*shlex.split(command, comments=True), cwd=tmp_path)
        expected = re.search(r"# exits with (\d)", command)
        assert done.returncode == (int(expected[1]) if expected else 0), done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
