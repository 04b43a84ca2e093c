"""The experiments of section 7 of Rajkumar and Agarwal (2014), which `reproduce` runs.

A point draws from its own stream, so no number depends on where or when it ran.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from rankagg.algorithms.copeland import COPELAND
from rankagg.algorithms.registry import PAPER_ALGORITHMS, paper_bound, sharp_bound
from rankagg.benchmarking.results import Row
from rankagg.benchmarking.sweeps import Folder, Task, run_tasks, stream
from rankagg.benchmarking.trials import NanOnError
from rankagg.checking.need import simulate
from rankagg.checking.recovery import Misses, Recovery
from rankagg.errors import InputError, Limit
from rankagg.model.distribution import Distribution, btl_matrix
from rankagg.model.exact import upper
from rankagg.model.types import Floats
from rankagg.model.validation import check_count
from rankagg.rankers.ranker import Ranker
from rankagg.rankers.worker import Pool
from rankagg.targets import Optimum

LN_MATRIX = upper(0.8, 0.51, 0.51, 0.9, 0.7, 0.65)
"""Section 7.2: LN, but not BTL."""
GLN_MATRIX = upper(0.51, 0.46, 0.4, 0.4, 0.49, 0.4, 0.4, 0.4, 0.4, 0.4)
"""Section 7.3: GLN, but not LN."""
GLN_ALPHA = (-0.4530, -2.6021, 1.4660, 3.0796, 3.7197)
"""The certificate that section 7.3 prints for `GLN_MATRIX`."""
BORDA_GAP = 0.03
"""The r_min of Corollary 15 that `lopsided_btl` holds fixed."""


def random_weights(count: int, rng: np.random.Generator) -> Floats:
    """Uniform on (0, 1], as section 7.1 draws w and section 7.2 draws μ."""
    return 1 - rng.random(count)


def random_mu(n: int, rng: np.random.Generator) -> Floats:
    return random_weights(n * (n - 1) // 2, rng)


def lopsided_btl(ratio: float) -> Distribution:
    """Five items with π_max/π_min = `ratio`, at least 4, whose closest Borda scores are `BORDA_GAP` apart.

    Section 7.4 does not print its family. Ours is w = (1, x, 2, 3, ratio), with x solved for.
    """
    from scipy.optimize import brentq

    def excess(x: float) -> float:
        f = btl_matrix([1, x, 2, 3, ratio]).mean(0)
        return float(f[1] - f[0] - BORDA_GAP)

    return Distribution.btl([1, brentq(excess, 1.0, 2.0, xtol=1e-15), 2, 3, ratio])


def draw_from_class(condition: str, n: int, count: int, rng: np.random.Generator) -> Floats:
    """`count` matrices whose best order is n-1, ..., 0: uniform over GLN or LN, or BTL with uniform weights.

    Both classes are n! relabelled copies of their part with that order, so fixing it loses nothing.
    """
    if condition == "btl":
        return np.array([btl_matrix(np.sort(random_weights(n, rng))) for _ in range(count)])
    i, j = np.triu_indices(n, 1)
    signs = np.eye(n)[j] - np.eye(n)[i]  # a pair's margin counts for j and against i
    margins = np.empty((0, len(i)))  # P[i, j] - 1/2
    while len(margins) < count:
        drawn = rng.random((2000, len(i))) / 2  # many at once, since most lie outside LN
        if condition == "ln":
            totals = drawn @ signs
            drawn = drawn[(np.diff(totals) > 0).all(-1)]
        margins = np.concatenate([margins, drawn])
    P = np.zeros((count, n, n))
    P[:, i, j] = 0.5 + margins[:count]
    P[:, j, i] = 0.5 - margins[:count]
    return P


DELTA = 0.05
NEED_FACTOR = 20
"""Placing the 95% point of a curve takes more trials than drawing the curve: only one in 20 fails there."""


@dataclass(frozen=True)
class Settings:
    seed: int
    quick: bool
    """Fewer points on each curve."""
    trials: int

    def __post_init__(self) -> None:
        check_count(self.seed, "seed")
        Limit("an experiment", 10**6, "trials").check(check_count(self.trials, "trials", least=25))

    def stream(self, *name: object) -> int:
        """The seed of the random stream with this name."""
        return stream(self.seed, *name)

    def rng(self, *name: object) -> np.random.Generator:
        return np.random.default_rng(self.stream(*name))

    def btl(self, n: int, *, uniform: bool = True) -> Distribution:
        """The first n of one draw of weights, so that a curve over n follows n and not the luck of each draw."""
        return Distribution.btl(random_weights(n, self.rng("w")), None if uniform else random_mu(n, self.rng("mu", n)))


@dataclass(frozen=True, eq=False)
class FigurePoint(Task):
    figure: str
    place: Row
    """The columns that say where on the figure the point lies."""
    settings: Settings
    measure: Callable[[int, int], list[Row]]
    """From a number of trials and a seed to rows."""
    d: Distribution | None = None

    @property
    def key(self) -> str:
        """All that the rows depend on, besides the code."""
        return repr((self.figure, self.place, self.settings.seed, self.settings.trials))

    def result(self) -> list[Row]:
        """All algorithms share a stream, and so rank the same samples, as in the paper."""
        place = [item for item in self.place.items() if item[0] != "algorithm"]
        rows = self.measure(self.settings.trials, self.settings.stream(self.figure, place))
        return [self.place | row | {"seed": self.settings.seed} for row in rows]


def _share(name: str, column: str, found: Recovery) -> Row:
    counts = {"algorithm": name, column: found.successes, "trials": found.trials, "rate": found.rate}
    return counts | dict(zip(("low", "high"), found.interval))


def recoveries(d: Distribution, m: int, trials: int, seed: int) -> list[Row]:
    optimum = Optimum(d)
    rows = []
    for name in PAPER_ALGORITHMS:
        rank = NanOnError(Ranker(name))
        successes = trials - Misses(rank, optimum)(m, trials, np.random.default_rng(seed))
        rows.append(_share(name, "successes", Recovery(successes, trials)) | {"unsolved": rank.unsolved})
    return rows


def need_and_bounds(name: str, d: Distribution, trials: int, seed: int) -> list[Row]:
    """The simulated need beside both bounds. None stands for "never", or for a bound whose hypothesis fails."""
    rank = NanOnError(Ranker(name))
    need = simulate(rank, Optimum(d), DELTA, trials=NEED_FACTOR * trials, rng=seed)
    low, high = need.interval or (None, None)
    row: Row = {"simulated": need.m, "low": low, "high": high, "trials": need.trials, "unsolved": rank.unsolved}
    bounds = {"sharp": sharp_bound, "paper": paper_bound}
    for key, bound in bounds.items():
        row[key] = None
        with suppress(InputError):
            row[key] = bound(name, d, DELTA)
    for key in bounds:
        row[f"{key}_slack"] = row[key] / need.m if row[key] and need.m else None
    return [row]


def failing_share(condition: str, n: int, trials: int, seed: int) -> list[Row]:
    """On how many matrices of the class each algorithm, given P itself, returns a wrong order."""
    rng = np.random.default_rng(seed)
    failures = dict.fromkeys(PAPER_ALGORITHMS, 0)
    batch = 1000  # which caps memory
    for start in range(0, trials, batch):
        P = draw_from_class(condition, n, min(batch, trials - start), rng)
        optimum = Optimum(Distribution(P[0]))  # they share their best order
        for name in failures:
            failures[name] += int((~optimum.recovered_by(Ranker(name)(P.mT))).sum())
    return [_share(name, "failures", Recovery(count, trials)) for name, count in failures.items()]


def _ladder(steps: tuple[int, ...], decades: int, *, least: int) -> list[int]:
    """These steps in each decade, for a logarithmic axis."""
    values = [step * 10**power for power in range(decades) for step in steps]
    return [value for value in values if value >= least]


def _curve(figure: str, place: Row, d: Distribution, settings: Settings, past: int) -> Iterator[FigurePoint]:
    """From 10 comparisons to at least `past` times the size at which every sample majority is right."""
    decades = math.ceil(math.log10(past * sharp_bound(COPELAND, d, 0.001)))
    for m in _ladder((3, 10) if settings.quick else (2, 3, 5, 10), decades, least=10):
        yield FigurePoint(figure, place | {"m": m}, settings, partial(recoveries, d, m), d)


def _needs(figure: str, place: Row, d: Distribution, settings: Settings) -> Iterator[FigurePoint]:
    for name in PAPER_ALGORITHMS:
        yield FigurePoint(figure, place | {"algorithm": name}, settings, partial(need_and_bounds, name, d), d)


def _fixed_instances(figure: str, settings: Settings) -> Iterator[FigurePoint]:
    for instance, d in {
        "w=1..5": Distribution.btl(range(1, 6)),
        "w=1..20": Distribution.btl(range(1, 21)),
        "section 7.2": Distribution(LN_MATRIX),
        "section 7.3": Distribution(GLN_MATRIX),
    }.items():
        yield from _needs(figure, {"instance": instance}, d, settings)


def _figure_2(figure: str, settings: Settings) -> Iterator[FigurePoint]:
    for mu in ("uniform",) if settings.quick else ("uniform", "random"):
        for n in (5, 10, 20):
            d = settings.btl(n, uniform=mu == "uniform")
            yield from _curve(figure, {"instance": f"n={n}, {mu} mu", "n": n, "mu": mu}, d, settings, past=2)


def _figure_3(figure: str, settings: Settings) -> Iterator[FigurePoint]:
    for instance, P in {"section 7.2": LN_MATRIX, "section 7.3": GLN_MATRIX}.items():
        d = Distribution(P, random_mu(len(P), settings.rng("mu", instance)))
        yield from _curve(figure, {"instance": instance}, d, settings, past=20)


def _figure_4_left(figure: str, settings: Settings) -> Iterator[FigurePoint]:
    for n in range(5, 21, 5 if settings.quick else 1):
        yield from _needs(figure, {"instance": f"n={n}", "n": n}, settings.btl(n), settings)


def _figure_4_right(figure: str, settings: Settings) -> Iterator[FigurePoint]:
    for ratio in _ladder((10,) if settings.quick else (2, 4, 10), decades=5, least=4):
        yield from _needs(figure, {"instance": f"ratio={ratio}", "ratio": ratio}, lopsided_btl(ratio), settings)


def _failure_shares(figure: str, settings: Settings) -> Iterator[FigurePoint]:
    for condition in ("btl", "ln", "gln"):
        for n in (3, 4, 6, 8, 12, 16) if settings.quick else range(3, 17):
            yield FigurePoint(figure, {"condition": condition, "n": n}, settings, partial(failing_share, condition, n))


SWEEPS: dict[str, Callable[[str, Settings], Iterator[FigurePoint]]] = {
    "slack": _fixed_instances,
    "figure-2": _figure_2,
    "figure-3": _figure_3,
    "figure-4-left": _figure_4_left,
    "figure-4-right": _figure_4_right,
    "failure-shares": _failure_shares,
}


QUICK_CLAIMS = (
    *("equation-8/objective", "equation-13", "theorem-16", "lemma-24", "figure-1/svm/ties", "footnote-3"),
    *("section-7.2", "section-7.3", "rates"),
)
"""What a quick run checks: the errata, the caveats, the rates, and the two printed matrices."""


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
    with Pool() as pool:
        rows, resumed = run_tasks(shuffled, pool, folder, workers=workers, scheduler=scheduler, progress=progress)

    result = Reproduction(settings, {name: [] for name in figures}, {}, len(points), resumed)
    for point in points:
        result.figures[point.figure] += rows[point.key]
        if point.d:
            result.instances.setdefault(point.figure, {})[point.place["instance"]] = point.d
    return result
