"""Saving a search, without ever destroying anything."""

import json
from collections.abc import Sequence
from pathlib import Path

from rankagg.counterexamples.witness import FORMAT
from rankagg.errors import InputError
from rankagg.files import check_writable, write_whole

_STREAMS = ("/dev/stdout", "/dev/stderr")
LARGEST_DOCUMENT = 10**7
"""Bytes. No saved search comes near, so a larger file need not be read to know that it is something else."""


def _holds_witness(path: str) -> bool:
    """Whether the file has a witness to lose. Raises `InputError` if it has anything but a saved search."""
    file = Path(path)
    # /dev/stdout may lead to a regular file, but is written into, and never replaced.
    if not file.is_file() or not file.stat().st_size or file.absolute().is_relative_to("/dev/fd") or path in _STREAMS:
        return False
    try:
        document = json.loads(file.read_bytes()) if file.stat().st_size <= LARGEST_DOCUMENT else None
    except (OSError, ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"cannot write {path}: it exists, and is not a saved counterexample; name another path")
    return document.get("P") is not None


def check_saving(path: str, inputs: Sequence[str | None]) -> None:
    """Refuse, before any work, a `path` that no result may go to. `inputs` are the files that the command reads."""
    check_writable(path, inputs)
    _holds_witness(path)


def save_search(path: str, document: str, *, found: bool, inputs: Sequence[str | None]) -> None:
    """Write the `document` of a search, which has `found` a witness or not. `inputs` are as for `check_saving`."""
    if _holds_witness(path) and not found:
        raise InputError(f"cannot write {path}: it holds a witness, and this result has none; name another path")
    write_whole(path, document, inputs=inputs)
