"""Make sure that jobs are run by the Python that started them, and find the programs they need."""

import os
import shlex
import sys
from pathlib import Path

_STAND_INS = Path(__file__).with_name("stand_ins")


def path_with_this_python() -> str:
    """The stand-ins come last, so they serve only where the system has no such program."""
    folders = [Path(sys.executable).parent, os.environ.get("PATH", os.defpath), _STAND_INS]
    return os.pathsep.join(map(str, folders))


def make_python_safe_for_a_shell() -> None:
    """For callers that do not quote `sys.executable`: a path with a space gives way to its name."""
    if shlex.quote(sys.executable) != sys.executable:
        os.environ["PATH"] = path_with_this_python()
        sys.executable = Path(sys.executable).name
