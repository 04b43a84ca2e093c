"""Run the sweeps, starting from whatever an earlier run with the same seed, trials and code had finished."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from rankagg.errors import InputError
from rankagg.experiments.executor import executor
from rankagg.experiments.folder import Folder
from rankagg.experiments.sweeps import SWEEPS, Point, Row, Settings
from rankagg.model.distribution import Distribution

LIBRARIES = ("numpy", "scipy", "cvxpy", "clarabel")
_ONLY_PRESENT = ("cli", "report", "_suites")
"""The folders that compute none of the numbers."""
QUICK_CLAIMS = (
    *("equation-8/objective", "equation-13", "theorem-16", "lemma-24", "figure-1/svm/ties", "footnote-3"),
    *("section-7.2", "section-7.3"),
)
"""What a quick run checks: the errata, the caveats, and the two printed matrices."""


@dataclass(frozen=True)
class Reproduction:
    settings: Settings
    figures: dict[str, list[Row]]
    instances: dict[str, dict[str, Distribution]]
    """By figure, then by the rows' "instance"."""
    points: int
    resumed: int
    """How many of the points an earlier run had measured."""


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


def _run(point: Point, code: str | None) -> list[Row]:
    if code not in (None, fingerprint()):
        raise InputError(f"a Dask worker has another rankagg or other libraries than this machine: it has {versions()}")
    return point.run()


def measure(
    folder: Folder,
    settings: Settings,
    figures: Sequence[str] = tuple(SWEEPS),
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Reproduction:
    """The rows of each figure. Each point is saved in `folder` as soon as it is done."""
    points = [point for name in figures for point in SWEEPS[name](name, settings)]
    code = fingerprint()
    missing = [point for point in points if folder.recall(code + point.key) is None]
    resumed = len(points) - len(missing)
    progress(resumed, len(points))
    if missing:
        # Sizes mix in a fixed shuffle, so that the bar moves evenly and no worker is left with all the slow points.
        missing.sort(key=lambda point: settings.stream(point.key))
        with executor(workers, scheduler) as pool:
            futures = {pool.submit(_run, point, code if scheduler else None): point for point in missing}
            for done, future in enumerate(as_completed(futures), resumed + 1):
                folder.keep(code + futures[future].key, future.result())
                progress(done, len(points))

    result = Reproduction(settings, {name: [] for name in figures}, {}, len(points), resumed)
    for point in points:
        result.figures[point.figure] += folder.recall(code + point.key)
        if point.d:
            result.instances.setdefault(point.figure, {})[point.place["instance"]] = point.d
    return result
