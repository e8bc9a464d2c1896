"""How many threads a piece of work may use."""

from joblib import cpu_count


def usable_threads(wanted: int | None) -> int:
    """At most the CPUs that this process really has; all of them by default."""
    return min(wanted or cpu_count(), cpu_count())
