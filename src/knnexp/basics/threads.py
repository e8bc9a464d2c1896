"""How many threads a piece of work may use."""

import os
import sys
import threading
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

# A job of the workflow sets this variable. Unlike a notebook, its process is safe to fork.
MAY_FORK = "KNNEXP_MAY_FORK"


@lru_cache(1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """The libraries' thread pools. Finding them is slow, so it is done again only after imports."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Limit BLAS and OpenMP to one thread, as the last bits of their results depend on that."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


def usable_threads(wanted: int | None) -> int:
    """At most the CPUs that this process really has; all of them by default."""
    # Not every cluster pins a job to its CPUs.
    allowed = min(cpu_count(), int(os.getenv("SLURM_CPUS_PER_TASK") or cpu_count()))
    return min(wanted or allowed, allowed)


def threads_for(n_jobs: int | None) -> int:
    """The threads for scikit-learn's `n_jobs`. If it is None or negative, outer limits apply."""
    if n_jobs is not None and n_jobs >= 0:
        return effective_n_jobs(n_jobs) if n_jobs == 0 else n_jobs
    backend, configured = get_active_backend()
    # joblib limits its worker processes through OpenMP and BLAS, but cannot limit its threads so.
    if backend.nesting_level and threading.current_thread() is not threading.main_thread():
        return 1
    limits = [pool["num_threads"] for pool in _thread_pools(len(sys.modules)).info()]
    wanted = n_jobs or configured or -1
    return max(1, min(wanted if wanted > 0 else cpu_count() + 1 + wanted, *limits))
