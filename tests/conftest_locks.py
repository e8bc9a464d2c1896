"""A file system that refuses `flock`, as NFS without its lock daemon and Cray's DVS do."""

import os

REFUSAL = """
import fcntl, os

def flock(*arguments):
    raise OSError({number}, os.strerror({number}))

fcntl.flock = flock
"""


def without_flock(folder, number):
    """The variables with which every Python process gets this error number."""
    hooks = folder / "without flock"
    hooks.mkdir(exist_ok=True)
    (hooks / "sitecustomize.py").write_text(REFUSAL.format(number=number))
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(hooks), os.getenv("PYTHONPATH")]))}
