"""Ends a worker whose manager was killed outright.

It is a process of its own, since a rung that hangs in compiled code would lock a thread out.
"""

import sys

if __name__ == "__main__":
    sys.stdin.buffer.read()  # a pipe that only the manager holds open

    import shutil
    from contextlib import suppress

    import psutil

    from vecladder.worker.family import Family

    pid, folder = sys.argv[1:]
    with suppress(psutil.Error):
        Family(int(pid)).kill()
    shutil.rmtree(folder, ignore_errors=True)
