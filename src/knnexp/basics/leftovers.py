"""A killed process cannot tidy up. So its helpers end with it, and a later one removes its files.

A temporary file is named after its process, which tells anyone whether it is still in use.
"""

import ctypes
import os
import platform
import shutil
import signal
import sys
import tempfile
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG = 1  # From Linux's prctl.h.


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return not isinstance(error, psutil.NoSuchProcess)


def end_with(parent: int, is_from_main_thread: bool = True) -> None:
    """End this process as soon as the one that started it has ended."""

    def watch() -> None:
        while _is_alive(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    # Compiled code can keep that thread from running, so on Linux we also ask the kernel. But the
    # kernel acts when the thread that started this process ends, so that must be the main thread.
    if sys.platform == "linux" and is_from_main_thread:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _machine() -> str:
    """A short name for this machine and container. Elsewhere our process numbers mean nothing."""
    container = Path(os.path.realpath("/proc/self/ns/pid")).name
    return f"{zlib.crc32(f'{platform.node()} {container}'.encode()):08x}"


def own_prefix(kind: str) -> str:
    """How the name of a temporary file or folder of this process must start."""
    return f"{kind}-{_machine()}-{os.getpid()}-"


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def remove_abandoned(folder: str | Path, kind: str) -> list[int]:
    """Remove what dead processes have named with `own_prefix`, and return their numbers."""
    start, dead = f"{kind}-{_machine()}-", []
    for path in Path(folder).glob(f"{start}*"):
        pid = path.name.removeprefix(start).partition("-")[0]
        if pid.isdecimal() and not _is_alive(int(pid)):
            _remove(path)
            dead.append(int(pid))
    return dead


def temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder that `tidy_temporary_files` removes later if this process is killed."""
    tidy_temporary_files()
    return tempfile.TemporaryDirectory(prefix=own_prefix("knnexp"))


def tidy_temporary_files() -> None:
    usual = tempfile.gettempdir()
    for pid in remove_abandoned(usual, "knnexp"):
        # joblib has a process that removes these, but it may have been killed too.
        for folder in {usual, "/dev/shm", os.getenv("JOBLIB_TEMP_FOLDER", usual)}:
            for pattern in (f"joblib_memmapping_folder_{pid}_*", f"sem.loky-{pid}-*"):
                for path in Path(folder).glob(pattern):
                    _remove(path)
