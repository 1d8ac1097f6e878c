"""Shared memory in which a worker says whose code it is running. Writing to it wakes nobody."""

import struct
from mmap import mmap
from pathlib import Path

_LAYOUT = struct.Struct("Q?255p")


class Heartbeat:
    def __init__(self, file: Path) -> None:
        if not file.exists():  # the manager comes first
            file.write_bytes(bytes(_LAYOUT.size))
        with file.open("r+b") as shared:
            self._memory = mmap(shared.fileno(), _LAYOUT.size)
        self._beat, self._last = 0, b""

    def announce(self, name: str) -> None:
        self._beat += 1
        self._last = name.encode(errors="backslashreplace") or self._last
        _LAYOUT.pack_into(self._memory, 0, self._beat, bool(name), self._last)

    def read(self) -> tuple[int, bool, str]:
        """(a count of announcements, whether the user's code is running, whose ran last)."""
        beat, running, name = _LAYOUT.unpack_from(self._memory)
        return beat, running, name.decode(errors="replace")

    def close(self) -> None:
        self._memory.close()
