"""The worker's side: load one ladder, then do what the manager asks until it hangs up."""

import faulthandler
import mmap
import os
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from vecladder.errors import RungFailed, UsageError, one_line
from vecladder.run.pulse import Pulse
from vecladder.settings import Settings


class _Service:
    """What can be asked of a worker: the methods of its `Bench`, and these."""

    def __init__(self, pulse: Pulse) -> None:
        self._pulse = pulse
        self._bench: Any = None

    def __getattr__(self, method: str) -> Any:
        return getattr(self._bench, method)

    def load(self, file: Path, settings: Settings) -> None:
        from vecladder.load.file import load_ladder
        from vecladder.run.bench import Bench

        # Python trusts bytecode by the second and the size, which a quick edit can keep.
        sys.dont_write_bytecode = True
        self._pulse.announce("importing it")
        ladder = load_ladder(file, settings.sizes or ())
        sys.dont_write_bytecode = False
        self._bench = Bench(ladder, settings, self._pulse.announce)

    def machine_limits(self) -> tuple[float, float]:
        from vecladder.measure.limits import machine_limits

        return machine_limits()


def _end_with_the_manager() -> None:
    """Even if it is killed outright, and with the processes that rungs have started.

    The guard is a process, since a rung that hangs in compiled code would lock a thread out.
    """
    # Standard input is a pipe that only the manager holds open, and 0 is this process group.
    subprocess.Popen(["/bin/sh", "-c", "read line; kill -s KILL 0"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)


def serve(socket: int, pulse_file: int, fault_file: int) -> None:
    _end_with_the_manager()
    for descriptor in (socket, pulse_file, fault_file):
        os.set_inheritable(descriptor, False)
    del sys.argv[1:]  # a ladder file may parse them
    faulthandler.enable(fault_file, all_threads=False)
    faulthandler.register(signal.SIGUSR1, fault_file, all_threads=False)
    pulse = Pulse(mmap.mmap(pulse_file, Pulse.BYTES))
    connection, service = Connection(socket), _Service(pulse)
    with suppress(EOFError):
        while True:
            method, arguments = connection.recv()
            try:
                answer = getattr(service, method)(*arguments)
            except (UsageError, RungFailed) as error:
                answer = error
            except Exception as error:
                answer = UsageError(f"vecladder could not handle this ladder: {one_line(error)}")
            pulse.announce("")
            connection.send(answer)


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
