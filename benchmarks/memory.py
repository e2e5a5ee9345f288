"""The memory of a process and all its children, apart from mapped files."""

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
