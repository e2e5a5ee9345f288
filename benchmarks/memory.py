"""The memory of a process and all its children, apart from mapped files."""

import time
from contextlib import suppress

import psutil


def memory_of(pid):
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for one in (root, *root.children(True)):
            with suppress(psutil.Error):
                total += (memory := one.memory_info()).rss - memory.shared
    return total


def peak_memory_of(process, every_s):
    """Returns when the process has ended well."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, memory_of(process.pid))
        time.sleep(every_s)
    assert process.returncode == 0
    return peak
