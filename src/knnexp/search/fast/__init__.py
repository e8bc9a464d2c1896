"""The tuned search, compiled by numba. Start at `engine`; docs/search.md explains the methods."""
