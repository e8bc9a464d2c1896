"""The tuned kernels behind the search. docs/search.md explains them; nothing else needs to."""
