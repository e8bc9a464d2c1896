"""The warm interpreter. It lives for one run, and never runs a job or a user's code itself."""

import atexit
import gc
import marshal
import os
import runpy
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from select import select
from typing import NamedTuple

import knnexp.cli.job  # noqa: F401

from knnexp.cli.warm.handover import STARTED
from knnexp.cli.warm.warming import warm_up


class Request(NamedTuple):
    arguments: list[bytes]
    folder: bytes
    environment: dict[bytes, bytes]

    def original(self, scripts: Path) -> Path | None:
        """Snakemake runs a copy of SCRIPT.py with the job's values on top, as RANDOM.SCRIPT.py."""
        copy = Path(os.fsdecode(self.arguments[0]) if len(self.arguments) == 1 else "")
        script = scripts / copy.name.partition(".")[2]
        return script if script.is_file() else None


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _fork_for_each_job(
    listener: socket.socket, lifeline: int, scripts: Path
) -> tuple[socket.socket, Request]:
    """It returns in each fork. The server itself ends when Snakemake's end of `lifeline` closes."""
    while lifeline not in select([listener.fileno(), lifeline], [], [])[0]:
        client = listener.accept()[0]
        with suppress(EOFError, OSError):  # The client was killed, or there is no room for a fork.
            with client.makefile("rb") as sent:
                request = Request(*marshal.load(sent))
            if script := request.original(scripts):
                warm_up(script)
                gc.freeze()  # A fork that looked for garbage here would have to copy it all.
                if os.fork() == 0:
                    return client, request
        client.close()
        _reap(os.WNOHANG)
    listener.close()
    _reap(0)
    sys.exit()


def _die_with(client: socket.socket, lifeline: int) -> None:
    """Whoever kills the stand-in, or the run, means to kill the job."""
    select([client.fileno(), lifeline], [], [])
    os.kill(os.getpid(), signal.SIGKILL)


def _run(request: Request) -> None:
    """As a new interpreter would."""
    os.chdir(request.folder)
    os.environb.clear()
    os.environb.update(request.environment)
    if random := sys.modules.get("numpy.random"):
        random.seed()  # Or all forks would draw the same numbers from the global stream.
    sys.argv = [*map(os.fsdecode, request.arguments)]
    runpy.run_path(sys.argv[0], run_name="__main__")


def _leave_at_once() -> None:
    """To take its modules apart, a fork would first have to copy them, which takes 0.2 s."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(0)


def main(listener: socket.socket, lifeline: int, scripts: Path) -> None:
    atexit.register(_leave_at_once)  # First, so that it runs after what the libraries register.
    with listener:
        client, request = _fork_for_each_job(listener, lifeline, scripts)
    # The stand-in waits until this is closed, which is when this process ends.
    os.register_at_fork(after_in_child=client.close)
    threading.Thread(target=_die_with, args=(client, lifeline), daemon=True).start()
    client.sendall(STARTED)
    status = 1
    try:
        _run(request)
        status = 0
    except SystemExit as stop:
        status = stop.code % 256 if isinstance(stop.code, int) else int(bool(stop.code))
        raise
    finally:
        client.sendall(bytes([status]))


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), Path(sys.argv[3]))
