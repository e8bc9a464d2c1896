"""Make sure that jobs are run by the Python that started them."""

import os
import shlex
import sys
from pathlib import Path


def path_with_this_python() -> str:
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def make_python_safe_for_a_shell() -> None:
    """For callers that do not quote `sys.executable`: a path with a space gives way to its name."""
    if shlex.quote(sys.executable) != sys.executable:
        os.environ["PATH"] = path_with_this_python()
        sys.executable = Path(sys.executable).name
