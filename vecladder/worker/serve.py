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
from vecladder.settings import Settings
from vecladder.worker.heartbeat import Heartbeat


class _Service:
    """What can be asked of a worker: the methods of its `Bench`, and these."""

    def __init__(self, heartbeat: Heartbeat) -> None:
        self._heartbeat = heartbeat
        self._bench: Any = None

    def run(self, step: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return step(self._bench, *args, **kwargs)

    def load(self, file: Path, settings: Settings) -> None:
        from vecladder.load.file import load_ladder
        from vecladder.worker.bench import Bench

        # Python trusts bytecode by the second and the size, which a quick edit can keep.
        sys.dont_write_bytecode = True
        self._heartbeat.announce("importing it")
        ladder = load_ladder(file, settings)
        sys.dont_write_bytecode = False
        self._bench = Bench(ladder, settings, self._heartbeat.announce)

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


def serve(socket: int, heartbeat_file: int, fault_file: int) -> None:
    _end_with_the_manager()
    for descriptor in (socket, heartbeat_file, fault_file):
        os.set_inheritable(descriptor, False)
    del sys.argv[1:]  # a ladder file may parse them
    faulthandler.enable(fault_file, all_threads=False)
    faulthandler.register(signal.SIGUSR1, fault_file, all_threads=False)
    heartbeat = Heartbeat(mmap.mmap(heartbeat_file, Heartbeat.BYTES))
    connection, service = Connection(socket), _Service(heartbeat)
    with suppress(EOFError):
        while True:
            method, arguments = connection.recv()
            try:
                answer = getattr(service, method)(*arguments)
            except (UsageError, RungFailed) as error:
                answer = error
            except Exception as error:
                answer = UsageError(f"vecladder could not handle this ladder: {one_line(error)}")
            heartbeat.announce("")
            connection.send(answer)


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
