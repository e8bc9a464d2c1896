"""Start the server, and send the jobs of this run to it."""

import atexit
import os
import shlex
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from knnexp.basics.leftovers import temporary_folder
from knnexp.cli.warm import handover

# Threads do not survive a fork, and these libraries would start some as they load.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
_ONE_THREAD["JE_ARROW_MALLOC_CONF"] = "background_thread:false"


@contextmanager
def _address_of(listener: socket.socket) -> Iterator[str]:
    """The socket's file is deleted at once, so that a killed run cannot leave it behind.

    It is then reached through this process's open files, which Linux closes to other users.
    """
    with temporary_folder() as folder:
        listener.bind(f"{folder}/warm")
        handle = os.open(f"{folder}/warm", os.O_PATH)
    try:
        yield f"{Path('/proc/self').resolve()}/fd/{handle}"
    finally:
        os.close(handle)


@contextmanager
def serving(scripts: Path) -> Iterator[str]:
    """Yields the address of a server for these scripts."""
    with socket.socket(socket.AF_UNIX) as listener, _address_of(listener) as address:
        listener.listen(socket.SOMAXCONN)
        theirs, ours = os.pipe()
        files = (listener.fileno(), theirs)
        server = subprocess.Popen(
            [sys.executable, "-Pm", "knnexp.cli.warm.server", *map(str, (*files, scripts))],
            pass_fds=files,
            env=os.environ | _ONE_THREAD,
        )
        os.close(theirs)
        listener.close()  # If the server dies, a job must be refused and not left waiting.
        try:
            yield address
        finally:
            os.close(ours)
            server.wait()


def _diversion(address: str) -> str:
    """Bash prefers a function to the program of the same name. Other commands are left alone."""
    stand_in = shlex.join([sys.executable, "-IS", handover.__file__, address])
    return f'set -euo pipefail; function {sys.executable} {{ command {stand_in} "$@"; }};'


def start_jobs_warm(scripts: Path) -> None:
    """Until this process ends. Only on Linux: Windows cannot fork, and on macOS it is unsafe."""
    from snakemake.shell import shell

    if sys.platform != "linux":
        return
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    with suppress(OSError, subprocess.CalledProcessError):  # No socket, or not that kind of shell.
        prefix = _diversion(until_exit.enter_context(serving(scripts)))
        shell.check_output(prefix, stderr=subprocess.DEVNULL)
        shell.prefix(prefix.replace("{", "{{").replace("}", "}}"))
