"""Ends a worker whose manager was killed and had no chance to end it.

It is a process of its own, because no thread can run while a rung hangs in compiled code.
"""

import sys

if __name__ == "__main__":
    sys.stdin.buffer.read()  # this returns when the manager, which holds the pipe, has ended

    import shutil
    from contextlib import suppress

    import psutil

    from vecladder.worker.process_tree import ProcessTree

    pid, folder = sys.argv[1:]
    with suppress(psutil.Error):
        ProcessTree(int(pid)).kill()
    shutil.rmtree(folder, ignore_errors=True)
