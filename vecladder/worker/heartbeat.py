"""Shared memory in which a worker says which rung it is running.

Unlike a message through a pipe, writing to it wakes no other process during a timing.
"""

import struct
from mmap import mmap
from pathlib import Path

_LAYOUT = struct.Struct("Q?255p")


class Heartbeat:
    def __init__(self, file: Path) -> None:
        if not file.exists():  # the manager opens it before the worker does
            file.write_bytes(bytes(_LAYOUT.size))
        with file.open("r+b") as shared:
            self._memory = mmap(shared.fileno(), _LAYOUT.size)
        self._beat, self._last = 0, b""

    def announce(self, name: str) -> None:
        """An empty name says that the call has returned."""
        self._beat += 1
        self._last = name.encode(errors="backslashreplace") or self._last
        _LAYOUT.pack_into(self._memory, 0, self._beat, bool(name), self._last)

    def read(self) -> tuple[int, bool, str]:
        """Returns the number of announcements, whether a call is running, and the last name."""
        beat, running, name = _LAYOUT.unpack_from(self._memory)
        return beat, running, name.decode(errors="replace")

    def close(self) -> None:
        self._memory.close()
