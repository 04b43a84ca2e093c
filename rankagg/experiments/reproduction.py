"""The sweeps of `reproduce`, run and gathered by figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rankagg.experiments.folder import Folder
from rankagg.experiments.running import run_points
from rankagg.experiments.sweeps import SWEEPS, Row, Settings
from rankagg.model.distribution import Distribution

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
    # Sizes mix in a fixed shuffle, so that the bar moves evenly and no worker is left with all the slow points.
    shuffled = sorted(points, key=lambda point: settings.stream(point.key))
    rows, resumed = run_points(shuffled, folder, workers=workers, scheduler=scheduler, progress=progress)

    result = Reproduction(settings, {name: [] for name in figures}, {}, len(points), resumed)
    for point in points:
        result.figures[point.figure] += rows[point.key]
        if point.d:
            result.instances.setdefault(point.figure, {})[point.place["instance"]] = point.d
    return result
