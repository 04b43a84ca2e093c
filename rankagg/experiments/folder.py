"""The output folder: what has been measured so far, and which of its files are ours to replace."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rankagg.errors import InputError
from rankagg.files import write_whole

_RECORD = ".rankagg-{command}.sqlite"
"""Each command has its own, so that neither replaces the other's page."""
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS points (key TEXT PRIMARY KEY, rows TEXT);
CREATE TABLE IF NOT EXISTS files (name TEXT, digest TEXT, PRIMARY KEY (name, digest));
COMMIT;
"""


class Folder:
    def __init__(self, path: Path, record: sqlite3.Connection, command: str) -> None:
        self.path = path
        self._record = record
        self._command = command

    def recall(self, key: str) -> Any:
        """What `keep` stored under this key, or None."""
        found = self._record.execute("SELECT rows FROM points WHERE key = ?", (key,)).fetchone()
        return json.loads(found[0]) if found else None

    def keep(self, key: str, rows: Any) -> None:
        self._record.execute("REPLACE INTO points VALUES (?, ?)", (key, json.dumps(rows)))

    def reserve(self, names: Iterable[str]) -> None:
        """Refuse if one of these names is taken by anything but a file that we wrote, unchanged."""
        ours = set(self._record.execute("SELECT name, digest FROM files"))
        for name in names:
            path = self.path / name
            if os.path.lexists(path) and not (path.is_file() and (name, _digest(path.read_bytes())) in ours):
                raise InputError(
                    f"{path} was not written by rankagg {self._command}, or has changed since: "
                    "move it, or use another folder"
                )

    def write(self, files: Mapping[str, bytes]) -> None:
        """Each digest is recorded first, so a file is known as ours wherever a run stops."""
        self.reserve(files)
        for name, content in files.items():
            self._record.execute("REPLACE INTO files VALUES (?, ?)", (name, _digest(content)))
            write_whole(self.path / name, content)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def open_folder(path: Path, command: str = "reproduce") -> Iterator[Folder]:
    """SQLite makes each update whole, and holds a lock that ends with the process."""
    file = path / _RECORD.format(command=command)
    try:
        path.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as record:
            record.executescript(_SCHEMA)
            yield Folder(path, record, command)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"another rankagg {command} is writing to {path}") from error
        raise InputError(f"cannot use {file}, the record of finished work: {error}") from error
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(f"cannot use {error.filename}: {error.strerror}") from error
