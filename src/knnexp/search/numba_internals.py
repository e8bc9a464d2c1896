"""Shortcuts through parts of numba that are not documented.

They only save time. Where a release of numba lacks one, knnexp does without it, and gives the
same results.
"""

from collections.abc import Callable
from inspect import signature
from typing import Any

_CHANGED = (ImportError, AttributeError, LookupError, TypeError)


def cpu_features() -> list[str]:
    """The instruction sets that numba compiles for. With none, the kernels use portable code."""
    try:
        from numba.core.registry import cpu_target

        listed = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    except _CHANGED:
        return []
    return [feature for feature in listed if feature.startswith("+")]


def known_options(**options: bool) -> dict[str, bool]:
    """Those of the compiler options that this release of numba has."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


def speed_up_loading(dispatcher: Any, wait: Callable[[], None]) -> bool:
    """Change how a kernel is read from numba's cache, and return whether that was possible.

    If the kernel is not in the cache, `wait` is called and the cache is read once more.
    """
    try:
        usual_load = dispatcher._cache.load_overload
        signature(usual_load).bind("types", "context")
    except _CHANGED:
        return False

    def load(types: Any, context: Any) -> Any:
        try:  # The usual way first sets up the whole compiler, which costs each job 0.4 s.
            from numba.core.runtime import rtsys

            rtsys.initialize(context)
            loaded = dispatcher._cache._load_overload(types, context)
        except _CHANGED:
            loaded = usual_load(types, context)
        # Where locks do not work, two jobs may have saved different kernels under one name.
        return loaded if loaded and loaded.signature.args == tuple(types) else None

    def load_or_wait(types: Any, context: Any) -> Any:
        if loaded := load(types, context):
            return loaded
        wait()
        return load(types, context)

    dispatcher._cache.load_overload = load_or_wait
    return True
