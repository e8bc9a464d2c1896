"""All that knnexp needs of numba and its documented interfaces do not offer.

pyproject.toml holds numba to the release that the tests run on.
"""

from numba.core.registry import cpu_target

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
