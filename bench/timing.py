"""The timing method, which timing.cpp shares."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def median_ms(call: Callable[[], Any], wait: Callable[[Any], Any], batch_seconds: float) -> float:
    """Wall time per call over back-to-back calls: the median of five batches, after warm-up."""

    def seconds_per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        return (time.perf_counter() - start) / calls

    seconds_per_call(1)
    calls = max(1, int(batch_seconds / seconds_per_call(3)))
    return 1e3 * statistics.median(seconds_per_call(calls) for _ in range(5))
