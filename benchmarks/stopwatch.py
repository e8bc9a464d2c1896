"""Wall-clock times of short runs."""

import math
import time
from collections.abc import Callable
from typing import Any


def clock(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result


def best_time(run: Callable[[], Any], rival: float = math.inf) -> tuple[float, Any]:
    """Run up to 20 times, but only once if the rival's time is out of reach."""
    time.sleep(0.05)  # The last contender's idle threads spin for a while.
    seconds, result = clock(run)
    for _ in range(0 if seconds > 2 * rival + 0.02 else max(1, min(19, int(0.3 / seconds)))):
        seconds = min(seconds, clock(run)[0])
    return seconds, result
