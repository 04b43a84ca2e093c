"""Running the points of any sweep, here or on Dask, and the folder that keeps what has been measured so far."""

import hashlib
import json
import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rankagg.checking.recovery import cores
from rankagg.errors import InputError
from rankagg.files import write_whole
from rankagg.rankers.worker import Lost, Pool

CONNECT_SECONDS = 10
"""How long a Dask scheduler has to answer."""


class WorkersLost(RuntimeError):
    """The workers went away in mid-run."""


@contextmanager
def _threads(workers: int | None) -> Iterator[Executor]:
    """Each waits on a process. By default there is one for each core."""
    threads = ThreadPoolExecutor(workers or cores())
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, they end when their processes do


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    """The scheduler itself hands a dead worker's tasks to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('--scheduler needs Dask: install rankagg with its extra, pip install ".[dask]"') from error
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error

    def installed() -> bool:  # a local function travels by value, so it runs where rankagg is missing
        return find_spec("rankagg") is not None

    with client:
        hosts = {address: client.run_on_scheduler(installed), **client.run(installed)}
        if lacking := [host for host, found in hosts.items() if not found]:
            raise InputError(f"rankagg is not installed at {lacking[0]}: the scheduler and every worker need it")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise WorkersLost("one task lost several Dask workers in a row") from error
        except CancelledError as error:
            raise WorkersLost(f"the scheduler at {address} went away or cancelled the work") from error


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
    file = path / f".rankagg-{command}.sqlite"  # each command has its own, so that neither replaces the other's page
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


class Task(ABC):
    """A piece of work for `run_tasks`, such as one point of a sweep."""

    @property
    @abstractmethod
    def key(self) -> str:
        """All that the result depends on, besides our code."""

    @abstractmethod
    def result(self) -> Any:
        """The work itself, which a worker does. To be kept in a folder, it must give JSON values."""

    def run(self, pool: Pool) -> Any:
        return pool.call(self.result)

    def is_reusable(self, result: Any) -> bool:
        """Whether a later run would get the same `result`."""
        return True


def stream(seed: int, *name: object) -> int:
    """The seed of the random stream with this name. So no number depends on where or when its point ran."""
    return int.from_bytes(hashlib.sha256(repr((seed, *name)).encode()).digest())


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("rankagg", "numpy", "scipy", "cvxpy", "clarabel")}


@cache
def fingerprint() -> str:
    """Changes with the code that computes the numbers, and with its libraries: NumPy's streams differ by version."""
    root = Path(__file__).parents[1]
    # Listing what is left out, not what is in, keeps a new or moved folder in the fingerprint.
    no_numbers = ("cli", "report", "_suites")
    paths = [path for path in sorted(root.rglob("*.py")) if path.relative_to(root).parts[0] not in no_numbers]
    sources = [path.read_text("utf-8") for path in paths]
    return hashlib.sha256(repr((versions(), sources)).encode()).hexdigest()


def _run(task: Task, pool: Pool, code: str | None) -> Any:
    if code not in (None, fingerprint()):
        raise InputError(f"a Dask worker has another rankagg or other libraries than this machine: it has {versions()}")
    try:
        return task.run(pool)
    except Lost as error:
        raise WorkersLost("a worker process died") from error


def run_tasks(
    tasks: Sequence[Task],
    pool: Pool,
    folder: Folder | None = None,
    *,
    workers: int | None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None],
) -> tuple[dict[str, Any], int]:
    """Each task's result by its key, and how many an earlier run had done. They start in the order given.

    A reusable result is saved in `folder` as soon as it is done.
    """
    code = fingerprint()
    saved = {task.key: folder.recall(code + task.key) for task in tasks} if folder else {}
    results = {key: result for key, result in saved.items() if result is not None}
    resumed = len(results)
    progress(resumed, len(tasks))
    missing = [task for task in tasks if task.key not in results]
    if missing:
        with _threads(workers) if scheduler is None else _cluster(scheduler) as executor:
            futures = {executor.submit(_run, task, pool, code if scheduler else None): task for task in missing}
            for future in as_completed(futures):
                task = futures[future]
                result = results[task.key] = future.result()
                if folder and task.is_reusable(result):
                    folder.keep(code + task.key, result)
                progress(len(results), len(tasks))
    return results, resumed
