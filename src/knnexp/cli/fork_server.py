"""A server that starts jobs quickly: it imports their libraries once, and forks for each job.

    Snakemake runs `python SCRIPT` -> fork_client.py -> this server forks -> the fork runs SCRIPT

It only saves time. Where there is no server, the same script runs in a new interpreter.
The server lives for one run, and never runs a job or a user's code itself.
"""

import ast
import atexit
import gc
import marshal
import os
import runpy
import shlex
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from select import select
from typing import NamedTuple

import knnexp.cli.job  # noqa: F401

lazy from snakemake.shell import shell

from knnexp.basics.leftovers import temporary_folder
from knnexp.cli import fork_client
from knnexp.cli.fork_client import STARTED

# Threads do not survive a fork, and these libraries would start some as they load.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
_ONE_THREAD["JE_ARROW_MALLOC_CONF"] = "background_thread:false"

_SEARCH = ("knnexp.simulations.registry", "knnexp.search.fast.engine", "numpy.ma")
# The slow imports that a script makes only as it runs.
LATER_IMPORTS = {
    "simulate_cells": (*_SEARCH, "scipy.stats"),
    "read_dataset": (*_SEARCH, "pandas"),
    "tabulate_study": ("knnexp.simulations.registry", "knnexp.theory.prediction"),
    "draw_figure": (
        "knnexp.plotting.study_plot",
        "matplotlib.backends.backend_pdf",
        "matplotlib.backends.backend_svg",
    ),
}
# These scripts also import the modules that this variable names: those of the estimators.
_FITTING, _ESTIMATORS = ("simulate_cells", "score_dataset"), "KNNEXP_ESTIMATOR_MODULES"


def imports_of(script: Path) -> Iterator[str]:
    yield from ("snakemake.iocontainers", "snakemake.logging")  # Snakemake adds these.
    for line in ast.parse(script.read_bytes()).body:
        if isinstance(line, ast.ImportFrom) and line.module:
            yield line.module
    yield from LATER_IMPORTS.get(script.stem, ())


@cache
def warm_up(script: Path) -> None:
    with suppress(Exception):  # The job will meet the same error, and report it.
        fits = os.environ.get(_ESTIMATORS, "").split() if script.stem in _FITTING else []
        for module in (*imports_of(script), *fits):
            import_module(module)


class _Invocation(NamedTuple):
    arguments: list[bytes]
    folder: bytes
    environment: dict[bytes, bytes]

    def original(self, scripts: Path) -> Path | None:
        """The script of ours that is to be run, if it is one.

        Snakemake runs a copy of SCRIPT.py with the job's values on top, named RANDOM.SCRIPT.py.
        A user's own script may have the same name, so the text must match too.
        """
        if len(self.arguments) != 1:
            return None
        copy = Path(os.fsdecode(self.folder), os.fsdecode(self.arguments[0]))
        script = scripts / copy.name.partition(".")[2]
        if script.is_file() and script.read_bytes() in copy.read_bytes():
            return script
        return None


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _fork_for_each_job(
    listener: socket.socket, lifeline: int, scripts: Path
) -> tuple[socket.socket, _Invocation]:
    """Serve clients. Only the forks return; the server exits when Snakemake closes `lifeline`."""
    while lifeline not in select([listener.fileno(), lifeline], [], [])[0]:
        client = listener.accept()[0]
        with suppress(EOFError, OSError):  # The client was killed, or there is no room for a fork.
            with client.makefile("rb") as sent:
                invocation = _Invocation(*marshal.load(sent))
            if script := invocation.original(scripts):
                warm_up(script)
                gc.freeze()  # A fork that looked for garbage here would have to copy it all.
                if os.fork() == 0:
                    return client, invocation
        client.close()
        _reap(os.WNOHANG)
    listener.close()
    _reap(0)
    sys.exit()


def _die_with(client: socket.socket, lifeline: int) -> None:
    """Kill this job as soon as its client or the whole run has ended."""
    select([client.fileno(), lifeline], [], [])
    os.kill(os.getpid(), signal.SIGKILL)


def _run(invocation: _Invocation) -> None:
    """Run the script with the folder and the environment that a new interpreter would have had."""
    os.chdir(invocation.folder)
    os.environb.clear()
    os.environb.update(invocation.environment)
    if random := sys.modules.get("numpy.random"):
        random.seed()  # Or all forks would draw the same numbers from the global stream.
    sys.argv = [*map(os.fsdecode, invocation.arguments)]
    runpy.run_path(sys.argv[0], run_name="__main__")


def _leave_at_once() -> None:
    """Skip Python's clean-up of modules. A fork would have to copy them, which takes 0.2 s."""
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(0)


def main(listener: socket.socket, lifeline: int, scripts: Path) -> None:
    atexit.register(_leave_at_once)  # First, so that it runs after what the libraries register.
    with listener:
        client, invocation = _fork_for_each_job(listener, lifeline, scripts)
    # The client waits until this is closed, which is when this process ends.
    os.register_at_fork(after_in_child=client.close)
    threading.Thread(target=_die_with, args=(client, lifeline), daemon=True).start()
    client.sendall(STARTED)
    status = 1
    try:
        _run(invocation)
        status = 0
    except SystemExit as stop:
        status = stop.code % 256 if isinstance(stop.code, int) else int(bool(stop.code))
        raise
    finally:
        client.sendall(bytes([status]))


# The rest runs in Snakemake's process.


@contextmanager
def _address_of(listener: socket.socket) -> Iterator[str]:
    """The socket's file is deleted at once, so that a killed run cannot leave it behind.

    It is then reached through this process's open files, which Linux closes to other users.
    """
    with temporary_folder() as folder:
        short = os.open(folder, os.O_PATH)  # A socket's path may have only 107 characters.
        listener.bind(f"/proc/self/fd/{short}/warm")
        os.close(short)
        handle = os.open(f"{folder}/warm", os.O_PATH)
    try:
        yield f"{Path('/proc/self').resolve()}/fd/{handle}"
    finally:
        os.close(handle)


@contextmanager
def serving(scripts: Path, modules: Iterable[str] = ()) -> Iterator[str]:
    """Yields the address of a server for these scripts."""
    with socket.socket(socket.AF_UNIX) as listener, _address_of(listener) as address:
        listener.listen(socket.SOMAXCONN)
        theirs, ours = os.pipe()
        files = (listener.fileno(), theirs)
        server = subprocess.Popen(
            [sys.executable, "-Pm", "knnexp.cli.fork_server", *map(str, (*files, scripts))],
            pass_fds=files,
            env=os.environ | _ONE_THREAD | {_ESTIMATORS: " ".join(sorted(modules))},
        )
        os.close(theirs)
        listener.close()  # If the server dies, a job must be refused and not left waiting.
        try:
            yield address
        finally:
            os.close(ours)
            server.wait()


def _diversion(address: str) -> str:
    """A shell prefix that defines a function with Python's path as its name.

    Bash prefers a function to the program of the same name, so `python SCRIPT` calls the client.
    """
    client = shlex.join([sys.executable, "-IS", fork_client.__file__, address])
    return f'set -euo pipefail; function {sys.executable} {{ command {client} "$@"; }};'


def start_jobs_warm(scripts: Path, modules: Iterable[str]) -> None:
    """Start a server that lasts as long as this process, and send Snakemake's scripts to it.

    This works only on Linux. Windows cannot fork, and on macOS it is unsafe.
    """
    if sys.platform != "linux":
        return
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    with suppress(OSError, subprocess.CalledProcessError):  # No socket, or not that kind of shell.
        prefix = _diversion(until_exit.enter_context(serving(scripts, modules)))
        shell.check_output(prefix, stderr=subprocess.DEVNULL)
        shell.prefix(prefix.replace("{", "{{").replace("}", "}}"))


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]), Path(sys.argv[3]))
