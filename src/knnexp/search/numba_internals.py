"""All that knnexp needs of numba and its documented interfaces do not offer.

pyproject.toml holds numba to the release that the tests run on.
"""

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


def load_without_compiler(dispatcher: Any) -> None:
    """Before it reads its cache numba sets up its whole compiler, which costs each job 0.4 s."""

    def load(signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        loaded = dispatcher._cache._load_overload(signature, context)
        # Where there are no locks, two jobs may have saved different kernels under one name.
        return loaded if loaded and loaded.signature.args == tuple(signature) else None

    dispatcher._cache.load_overload = load
