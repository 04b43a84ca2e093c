"""Writing a file whole or not at all."""

import os
from pathlib import Path

from rankagg.errors import InputError


def write_whole(path: str | Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that an interruption leaves the old file or the new one."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
