"""`benchmark`: from what the user asked for to the problems, the points and the result."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from rankagg.benchmarking import problems, results
from rankagg.benchmarking.entrants import REFERENCES, Entrant, by_name, entrants
from rankagg.benchmarking.measuring import LEAST_TRIALS, Allowance, BenchmarkPoint
from rankagg.benchmarking.problems import DATA, FAMILIES, FITTED, Problem
from rankagg.benchmarking.sweeps import open_folder, run_tasks, versions
from rankagg.checking.recovery import whole_seed
from rankagg.deadline import check_seconds
from rankagg.errors import InputError, Limit, option
from rankagg.model.designs import ADAPTIVE, DRAWS, Design, DesignLike, as_design
from rankagg.model.types import Floats, Seed
from rankagg.model.validation import check_count, check_delta
from rankagg.rankers.ranker import RankerLike, RankerSpec
from rankagg.rankers.worker import Pool
from rankagg.report import benchmark_files
from rankagg.targets import Target, check_epsilon


@dataclass(frozen=True)
class Preset:
    sizes: tuple[int, ...]
    designs: tuple[str, ...]
    instances: int
    trials: int
    time_limit: float


USUAL = Preset(sizes=(8, 16), designs=("draws", "erdos-renyi", "chain"), instances=6, trials=800, time_limit=300)
QUICK = Preset(sizes=(6,), designs=("draws",), instances=4, trials=200, time_limit=20)


def _listed(given: Any, default: Sequence[Any], name: str) -> list[Any]:
    if given is None:
        return list(default)
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values:
        raise InputError(f"{name} is empty")
    return values


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _size(n: Any) -> int:
    Limit("a benchmark", 300).check(check_count(n, "a benchmark's number of items", least=3))
    return int(n)


def _families(given: Any, has_data: bool) -> list[str]:
    known = [*FAMILIES, DATA, FITTED] if has_data else list(FAMILIES)
    families = _distinct(str(family).lower() for family in _listed(given, known, "families"))
    for family in families:
        if family in (DATA, FITTED) and not has_data:
            raise InputError(f"the family {family} needs {option('data')}")
        if family not in known:
            raise InputError(f"unknown family {family!r:.80}: choose from {', '.join(known)}")
    if has_data and not {DATA, FITTED} & set(families):
        families += [DATA, FITTED]
    return families


def _read(data: Any) -> tuple[Floats, Sequence[str]]:
    """Its wins and its items."""
    from rankagg.reading.comparisons import Comparisons
    from rankagg.reading.reader import read

    if not isinstance(data, Comparisons):
        data = read(data)
    _size(data.n)
    return data.matrix(), data.items


def _designs(given: Sequence[Design], entered: Sequence[Entrant]) -> list[Design]:
    """Those that some ranker runs under. The adaptive ones bring their own."""
    fixed = [design for design in given if design != ADAPTIVE and not all(each.is_adaptive for each in entered)]
    return fixed + [ADAPTIVE] * any(each.is_adaptive for each in entered)


def _target_groups(design: Design, targets: Sequence[Target]) -> list[Sequence[Target]]:
    """One sample serves every target, but an adaptive ranker may play for the one that it is told."""
    return [[target] for target in targets] if design == ADAPTIVE else [targets]


def _points(
    entered: Sequence[Entrant], groups: Sequence[Sequence[Problem]], allowance: Allowance
) -> dict[tuple[str, Problem], BenchmarkPoint]:
    """Each ranker's time is shared among its groups of instances, and a group's time and trials among its problems.

    A ranker's points come one after another, so that its processes are kept.
    """
    points = {}
    for entrant in entered:
        own = [group for group in groups if entrant.targets_on(group[0])]
        if not own and not entrant.is_reference:
            needed = "the target winner" if entrant.is_winner_only else "a design other than adaptive"
            raise InputError(f"{entrant.name} cannot be measured: it needs {needed}")
        for group in own:
            seconds = allowance.seconds / (len(own) * len(group))
            share = replace(allowance, trials=math.ceil(allowance.trials / len(group)), seconds=seconds)
            for problem in group:
                if problem.truths.keys() & entrant.targets_on(problem):
                    points[entrant.name, problem] = BenchmarkPoint(entrant, problem, share)
    return points


def _result(
    settings: results.Row,
    entered: Sequence[Entrant],
    groups: Sequence[Sequence[Problem]],
    found: Mapping[tuple[str, Problem], results.Result],
    resumed: int,
) -> results.Benchmark:
    cases = []
    for group in groups:
        for target in group[0].targets:
            names = [each.name for each in entered if target in each.targets_on(group[0])]
            own = {name: [found.get((name, problem), {}) for problem in group] for name in names}
            cases.append(results.MeasuredCase(group, target, own))
    rows = [row for case in cases for row in results.need_rows(case, settings["delta"])]
    curves = [row for case in cases for row in results.curve_rows(case)]
    differences = results.difference_rows(cases, rows)
    measured = {row["ranker"] for row in rows}
    rankers = [
        results.summary(each.name, each.is_reference, rows, differences) for each in entered if each.name in measured
    ]
    instances: dict[tuple[str, int, int], results.Row] = {}
    for problem in itertools.chain(*groups):
        described = {
            "family": problem.family,
            "n": problem.d.n,
            "instance": problem.instance,
            "items": list(problem.items) or None,
        }
        instances.setdefault((problem.family, problem.d.n, problem.instance), described | problem.d.to_dict())
    return results.Benchmark(settings, versions(), rankers, rows, curves, differences, [*instances.values()], resumed)


def benchmark(
    rankers: RankerLike | Iterable[RankerLike] | Mapping[str, RankerLike] = (),
    out: str | PathLike[str] | None = None,
    *,
    quick: bool = False,
    families: str | Iterable[str] | None = None,
    sizes: int | Iterable[int] | None = None,
    designs: DesignLike | Iterable[DesignLike] = None,
    top: int | Iterable[int | None] | None = None,
    epsilon: float = 0,
    instances: int | None = None,
    data: Any = None,
    references: Iterable[str] = REFERENCES,
    delta: float = 0.05,
    trials: int | None = None,
    time_limit: float | None = None,
    timeout: float = 10,
    input: str | None = None,
    options: Mapping[str, Any] | None = None,
    returns: str | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> results.Benchmark:
    """Measure how many comparisons each ranker needs, beside the reference algorithms and the lower bound.

    - `rankers`: one ranker, several, or a dict of them by name. Each runs in processes of its own.
    - `out`: a folder for the page, the tables and the plots, by default none. A later run there reuses the built-in
      algorithms' results.
    - `quick`: makes the defaults smaller: 6 items, the design "draws", 4 instances, 200 trials and 20 seconds.
    - `families`: their names, by default all.
    - `sizes`: numbers of items, by default 8 and 16.
    - `designs`: designs or their names, by default "draws", "erdos-renyi" and "chain". An adaptive ranker runs under
      the design "adaptive" alone.
    - `top`: with k, the target is the set of the first k items. In a list, None is the whole order. By default the
      targets are the whole order and the winner. Every combination of these four settings is run.
    - `epsilon`: as in `recovery`.
    - `instances`: the matrices drawn from each random family, by default 6. They share its trials.
    - `data`: your own comparisons, as in `rank`. They add the families "data" and "data-fitted".
    - `references`: the names of the built-in algorithms that run beside yours.
    - `delta`: the share of failures that the need allows.
    - `trials`: the samples at each size of a curve, by default 800. A need gets `trials` / (5 `delta`).
    - `time_limit`: the processor seconds for all the calls to one of your rankers, by default 300. One that would take
      longer gets fewer trials.
    - `timeout`: the seconds after which a single call has hung.
    - `input`, `options`, `returns`: as in `Ranker`, for all of your rankers.
    - `rng`: a seed or a NumPy `Generator`, which chooses the instances and the samples.
    - `workers`: the number of processes, by default one a core.
    - `scheduler`: the address of a Dask cluster that runs the work in their place.
    - `progress`: a function of (done, total), which is called as the work goes on.
    """
    if os.name != "posix":
        raise InputError("the benchmark needs Linux, macOS or WSL")
    if workers is not None:
        workers = check_count(workers, "workers", least=1)
    specs = [(name, RankerSpec(ranker, input, options, returns)) for name, ranker in by_name(rankers)]
    preset = QUICK if quick else USUAL
    seed = whole_seed(rng)
    delta = check_delta(delta)
    # With less, a need takes too many trials. With more, a guess at the winner nearly meets the target.
    if not 0.001 <= delta <= 0.25:
        raise InputError(f"a benchmark's delta must be from 0.001 to 0.25, but is {delta}")
    trials = check_count(preset.trials if trials is None else trials, "trials", least=LEAST_TRIALS)
    Limit("a benchmark", 100_000, "trials").check(trials)
    time_limit = check_seconds(preset.time_limit if time_limit is None else time_limit, "time_limit")
    timeout = check_seconds(timeout, "timeout")
    instances = check_count(preset.instances if instances is None else instances, "instances", least=1)
    Limit("a benchmark", 1000, "instances").check(instances)
    epsilon = check_epsilon(epsilon)
    settings = {"seed": seed, "quick": quick, "delta": delta, "epsilon": epsilon, "trials": trials}
    settings |= {"instances_drawn": instances, "time_limit": time_limit, "timeout": timeout}

    families = _families(families, data is not None)
    sizes = _distinct(_size(n) for n in _listed(sizes, preset.sizes, "sizes"))
    chosen_designs = _distinct(map(as_design, _listed(designs, preset.designs, "designs")))
    targets = _distinct(Target(k, epsilon) for k in _listed(top, [None, 1], "top"))
    own_data = None if data is None else _read(data)

    with ExitStack() as stack:
        pool = stack.enter_context(Pool())
        entered = entrants(specs, references, pool)
        groups = []  # each holds a family's instances
        if own_data:
            for design, family in itertools.product(_designs([DRAWS], entered), (DATA, FITTED)):
                for some in _target_groups(design, targets) if family in families else ():
                    groups.append(problems.data_problems(*own_data, family, design, some, delta))
        for n, design, family in itertools.product(sizes, _designs(chosen_designs, entered), families):
            for some in _target_groups(design, targets) if family in FAMILIES else ():
                drawn = problems.family_instances(family, n, design, instances, seed)
                groups.append(problems.make_problems(family, drawn, design, some, delta))
        points = _points(entered, groups, Allowance(seed, delta, trials, time_limit, timeout))
        if not points:
            reasons = (why for group in groups for why in group[0].undefined.values())
            raise InputError(f"there is nothing to measure: {next(reasons, 'no ranker suits the designs and targets')}")

        sections = _distinct((group[0].d.n, group[0].design.name) for group in groups)
        plots = benchmark_files.plot_names(sections, [problems.target_name(target) for target in targets])
        folder = None if out is None else stack.enter_context(open_folder(Path(out), "benchmark"))
        if folder:
            folder.reserve(benchmark_files.file_names(plots.values()))
        distinct = list({point.key: point for point in points.values()}.values())
        done, resumed = run_tasks(distinct, pool, folder, workers=workers, scheduler=scheduler, progress=progress)
        result = _result(settings, entered, groups, {at: done[point.key] for at, point in points.items()}, resumed)
        if folder:
            drawings = list(benchmark_files.drawings(result, plots))
            images, _ = run_tasks(drawings, pool, workers=workers, progress=progress)
            folder.write(benchmark_files.files(result, drawings, images))
    return result
