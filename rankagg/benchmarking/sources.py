"""The files that a user's ranker has imported or read. A saved result holds only while none of them has changed."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

LARGEST_READ = 10**7
"""A file of more bytes is known by its size and its time of change."""


def stamp(path: str) -> str:
    """Changes when the file does."""
    file = Path(path)
    try:
        if not file.is_file():
            return "none"
        status = file.stat()
        if status.st_size > LARGEST_READ:
            return f"{status.st_size} {status.st_mtime_ns}"
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return "unreadable"


def digest(paths: Iterable[str], stamp_of: Callable[[str], str]) -> str:
    return hashlib.sha256(repr([stamp_of(path) for path in paths]).encode()).hexdigest()


class Sources:
    """Watches this process from now on, for good."""

    def __init__(self) -> None:
        self.earlier = set(sys.modules)
        self.stamps: dict[str, str] = {}
        sys.addaudithook(self._heard)

    def _note(self, path: str) -> None:
        path = str(Path(path).absolute())
        if path not in self.stamps:
            self.stamps[path] = ""  # stamping opens the file again
            self.stamps[path] = stamp(path)

    def _heard(self, event: str, details: tuple[Any, ...]) -> None:
        if event != "open":
            return
        path, _, flags = details
        if isinstance(path, int) or flags & os.O_ACCMODE != os.O_RDONLY:
            return
        name = os.fsdecode(path)
        if not name.endswith(".pyc"):  # `so_far` finds its source
            self._note(name)

    def so_far(self) -> dict[str, Any]:
        """The paths, and one digest of the files as they were when first met."""
        for name in set(sys.modules) - self.earlier:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str):
                self._note(file)
        paths = sorted(self.stamps)
        return {"paths": paths, "digest": digest(paths, self.stamps.__getitem__)}
