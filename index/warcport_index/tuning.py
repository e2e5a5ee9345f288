"""Fitting one of our own processes to its work. Nothing here changes a result."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


def usable_cores() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def tune_memory() -> None:
    """For a process that makes and drops one large page, tree or batch after another."""
    # That makes millions of short-lived objects and next to no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    # glibc keeps free memory up to twice the largest block it has seen freed (mallopt(3)).
    # Without such a block, the memory of each is given back and faulted in again.
    bytes(16 * 2**20)


def release_memory() -> None:
    """Give back what glibc keeps of each thread's freed memory, such as that of a large merge."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def stay_on_core(core: int) -> None:
    """Threads that take turns at the GIL do so far faster on one core than across two."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(0, {core})


@contextmanager
def as_batch_work() -> Iterator[None]:
    """Let the threads and processes started meanwhile finish their turns, not preempt others."""
    with ExitStack() as undo:
        if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
            with suppress(PermissionError):
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
