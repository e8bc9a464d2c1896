"""Stands in for `python SCRIPT`, and ends as the script does.

It is run as `python -IS fork_client.py ADDRESS SCRIPT`, and imports little so as to start at once.
"""

import marshal
import os
import signal
import socket
import sys

STARTED = b"!"
KILLED = 128 + 9  # What a shell reports of SIGKILL.


def _exit_status(address: str, arguments: list[str]) -> int | None:
    """None if the server is gone, or leaves this command to a new interpreter."""
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            with server.makefile("wb") as request:
                command = [*map(os.fsencode, arguments)]
                marshal.dump((command, os.getcwdb(), dict(os.environb)), request)  # noqa: PTH109
            if server.recv(1) != STARTED:
                return None
        except OSError:
            return None
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The fork gets Ctrl-C too, and says so.
        with server.makefile("rb") as answer:
            status = answer.read()
    return status[0] if status else KILLED


if __name__ == "__main__":
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback.
    address, *arguments = sys.argv[1:]
    if (status := _exit_status(address, arguments)) is None:
        os.execv(sys.executable, [sys.executable, *arguments])
    sys.exit(status)
