"""Pressing Ctrl-C on a command, as its terminal would, and seeing what it leaves running."""

import os
import signal
import subprocess
import sys
import time

import psutil

# A rung that starts a child, writes both process ids to the file `pids`, and hangs.
HANG = """
def {name}(x):
    import os, pathlib, subprocess, sys, time
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    folder = pathlib.Path({folder!a})
    (folder / "part").write_text(f"{{os.getpid()}} {{child.pid}}")
    (folder / "part").rename(folder / "pids")
    time.sleep(100)
"""
_CTRL_C_ON_WINDOWS = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def run_until_it_hangs(command, folder, **options):
    """It gets a terminal's process group, or a console, of its own."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW
    else:  # a shell's background job starts with Ctrl-C ignored
        options |= {"process_group": 0, "preexec_fn": _hear_ctrl_c}
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
    while not (folder / "pids").exists() and run.poll() is None:
        time.sleep(0.02)
    return run


def _hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def press_ctrl_c(run):
    if sys.platform == "win32":
        subprocess.run([sys.executable, "-c", _CTRL_C_ON_WINDOWS, str(run.pid)], check=True)
    else:
        os.killpg(run.pid, signal.SIGINT)


def all_ended(pid_file):
    return all(_ends(int(pid)) for pid in pid_file.read_text().split())


def _ends(pid):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False
