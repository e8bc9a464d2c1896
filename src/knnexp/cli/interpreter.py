"""Make sure that jobs are run by the Python that started them, and find the programs they need."""

import os
import shlex
import sys
from pathlib import Path

# On import, since SLURM's plugin runs `which` as soon as any command asks Snakemake for its flags.
# The stand-ins come last, so they serve only where the system or a job's node has no such program.
_STAND_INS = Path(__file__).with_name("stand_ins")
os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}{os.pathsep}{_STAND_INS}"


def path_with_this_python() -> str:
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def make_python_safe_for_a_shell() -> None:
    """For callers that do not quote `sys.executable`: a path with a space gives way to its name."""
    if shlex.quote(sys.executable) != sys.executable:
        os.environ["PATH"] = path_with_this_python()
        sys.executable = Path(sys.executable).name
