"""Draw a query's neighbours without the points that are far from it. docs/methods.md has the proof.

It knows the problems' densities and nothing of `theory/`, which can therefore check it.
"""
