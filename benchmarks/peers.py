"""Gives the peers their best BLAS kernel. Call `use_best_blas` before importing NumPy."""

import os
import subprocess
import sys

_ASK_NUMPY = """
import numpy, threadpoolctl
print(*{i["architecture"] for i in threadpoolctl.threadpool_info() if "architecture" in i})
"""
# The OpenBLAS in faiss is too old to know these names. It has the same float kernels under another.
_OLDER_NAMES = {"SapphireRapids": "SkylakeX", "Cooperlake": "SkylakeX"}


def use_best_blas() -> None:
    """Set this process, and its children, to the kernel that NumPy's OpenBLAS picks if left alone.

    The environment may force a slow kernel, and faiss's own OpenBLAS misdetects newer CPUs.
    """
    if "numpy" in sys.modules:
        raise RuntimeError("Call use_best_blas before NumPy is imported: BLAS is set up by then.")
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if best := subprocess.check_output([sys.executable, "-c", _ASK_NUMPY], text=True).strip():
        os.environ["OPENBLAS_CORETYPE"] = _OLDER_NAMES.get(best, best)


def blas_in_use() -> str:
    """What threadpoolctl finds in each BLAS that is loaded."""
    from threadpoolctl import threadpool_info

    return "; ".join(
        f"{pool['prefix']} {pool['version']}: {pool.get('architecture')} kernel, "
        f"{pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
