"""`python -m benchmarks.peers.cold`: each `numba_jit`'s first call, with nothing compiled."""

import os
import subprocess
import sys
import tempfile

import click

from vecladder.load.targets import built_in_files
from vecladder.units import duration

_TARGET_SECONDS = 3.0
_FIRST_CALL = """
import time, numpy
from impls.{family} import {name} as ladder
arguments = ladder.setup(ladder.SIZES[-1], numpy.random.default_rng(0))
start = time.perf_counter()
ladder.numba_jit(*arguments)
print(time.perf_counter() - start)
"""


@click.command()
def main() -> None:
    for file in built_in_files():
        command = [
            sys.executable,
            "-c",
            _FIRST_CALL.format(family=file.parent.name, name=file.stem),
        ]
        with tempfile.TemporaryDirectory() as empty:
            output = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": empty})
        verdict = "met   " if float(output) <= _TARGET_SECONDS else "MISSED"
        click.echo(f"{verdict} {file.stem}: {duration(float(output))}")


if __name__ == "__main__":
    main()
