"""Run the points of any sweep, starting from whatever an earlier run with the same settings and code had finished."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

from rankagg.errors import InputError
from rankagg.experiments.executor import executor
from rankagg.experiments.folder import Folder

LIBRARIES = ("numpy", "scipy", "cvxpy", "clarabel")
_ONLY_PRESENT = ("cli", "report", "_suites")
"""The folders that compute none of the numbers."""


class Runnable(Protocol):
    @property
    def key(self) -> str:
        """All that the result depends on, besides our code."""

    def run(self) -> Any:
        """The result, as JSON values."""


def stream(seed: int, *name: object) -> int:
    """The seed of the random stream with this name. So no number depends on where or when its point ran."""
    return int.from_bytes(hashlib.sha256(repr((seed, *name)).encode()).digest())


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in ("rankagg", *LIBRARIES)}


@cache
def fingerprint() -> str:
    """Changes with the code that computes the numbers, and with its libraries: NumPy's streams differ by version."""
    root = Path(__file__).parents[1]
    # Listing what is left out, not what is in, keeps a new or moved folder in the fingerprint.
    paths = [path for path in sorted(root.rglob("*.py")) if path.relative_to(root).parts[0] not in _ONLY_PRESENT]
    sources = [path.read_text("utf-8") for path in paths]
    return hashlib.sha256(repr((versions(), sources)).encode()).hexdigest()


def _run(point: Runnable, code: str | None) -> Any:
    if code not in (None, fingerprint()):
        raise InputError(f"a Dask worker has another rankagg or other libraries than this machine: it has {versions()}")
    return point.run()


def run_points(
    points: Sequence[Runnable],
    folder: Folder | None,
    *,
    workers: int | None,
    scheduler: str | None,
    progress: Callable[[int, int], None],
    in_threads: bool = False,
    still_holds: Callable[[Any], bool] = lambda result: True,
) -> tuple[dict[str, Any], int]:
    """Each point's result by its key, and how many an earlier run had measured. They start in the order given.

    A result is saved in `folder` as soon as it is done, and a saved one is used if it `still_holds`. Points that start
    their own processes run `in_threads`.
    """
    code = fingerprint()
    saved = {point.key: folder.recall(code + point.key) for point in points} if folder else {}
    results = {key: result for key, result in saved.items() if result is not None and still_holds(result)}
    resumed = len(results)
    progress(resumed, len(points))
    missing = [point for point in points if point.key not in results]
    if missing:
        with executor(workers, scheduler, in_threads) as pool:
            futures = {pool.submit(_run, point, code if scheduler else None): point.key for point in missing}
            for future in as_completed(futures):
                key = futures[future]
                results[key] = future.result()
                if folder:
                    folder.keep(code + key, results[key])
                progress(len(results), len(points))
    return results, resumed
