"""Writing files so that no reader, and no power cut, finds one half done."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

#: Told the bytes done and the bytes in all.
Progress = Callable[[float, int], None]


def sync(path: Path) -> None:
    """Make a file's contents, or the names in a folder, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: Path, text: str, draft: Path) -> None:
    """`draft` is a name on the same file system that no other writer uses meanwhile."""
    draft.write_text(text, encoding="utf-8")
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def copy_whole(source: Path, target: Path) -> None:
    """For one writer at a time. Permissions are kept, since settings can hold passwords."""
    target.parent.mkdir(exist_ok=True)
    shutil.copyfile(source, draft := target.with_name(f".{target.name}.new"))
    draft.chmod(source.stat().st_mode & 0o777 | 0o600)
    sync(draft)
    draft.replace(target)
    sync(target.parent)
