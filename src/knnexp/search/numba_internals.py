"""All that knnexp needs of numba and its documented interfaces do not offer.

pyproject.toml holds numba to the release that the tests run on.
"""

from collections.abc import Callable
from typing import Any

from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

# What numba compiles for, after its own settings have had their say. The vector code must match.
CPU_FEATURES = [
    feature
    for feature in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    if feature.startswith("+")
]
# Counting references to arrays would cost the inner loops much of their time.
NO_ALLOCATION = {"_nrt": False}
# A step takes vectors, which Python cannot pass.
NO_ENTRANCE = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def load_carefully(dispatcher: Any, wait: Callable[[], None]) -> None:
    """Change how a kernel is read from numba's cache. On a miss, `wait` and look once more."""

    def load(signature: Any, context: Any) -> Any:
        # numba would first set up its whole compiler, which costs each job 0.4 s.
        rtsys.initialize(context)
        loaded = dispatcher._cache._load_overload(signature, context)
        # Jobs that compile at once, with no lock, may save different kernels under one name.
        return loaded if loaded and loaded.signature.args == tuple(signature) else None

    def load_or_wait(signature: Any, context: Any) -> Any:
        if loaded := load(signature, context):
            return loaded
        wait()
        return load(signature, context)

    dispatcher._cache.load_overload = load_or_wait
