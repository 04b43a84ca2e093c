"""How many small faults the checks catch: one clean run of mutmut over each part of the reference.

A part's mutants face only that part's own checks, which keeps a run short. The whole suite can only catch more.
Each part is left in `mutants/PART`, where `mutmut results` lists its survivors and `mutmut show NAME` gives one.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import click
from mutmut.stats import status_by_exit_code

ROOT = Path(__file__).parent.parent
COPIED = ("rankagg", "tests", "theorems", "properties")
PARTS = {
    "model": (
        ["model/*"],
        [
            "tests/test_model.py",
            "tests/test_chains.py",
            "tests/test_conditions.py",
            "tests/test_designs.py",
            "tests/test_hyperplanes.py",
            "tests/test_numerical_accuracy.py",
            "properties/test_checker.py",
            "properties/test_designs.py",
            "properties/test_sampler.py",
            "properties/test_search_spaces.py",
            "properties/test_strategies.py",
        ],
    ),
    "algorithms": (
        ["algorithms/*"],
        [
            "tests/test_algorithms.py",
            "tests/test_adaptive_rankers.py",
            "tests/test_exact_scores.py",
            "tests/test_likelihood_fits.py",
            "tests/test_numerical_accuracy.py",
            "tests/test_records.py",
            "tests/test_certificates.py",
            "tests/test_risk.py",
            "properties/test_algorithms.py",
            "theorems/test_adaptive.py",
        ],
    ),
    "bounds": (
        ["bounds/*"],
        [
            "tests/test_adaptive_rankers.py",
            "tests/test_information_bound.py",
            "tests/test_paper_bounds.py",
            "tests/test_records.py",
            "tests/test_risk.py",
            "tests/test_sharp_bounds.py",
            "tests/test_sharp_boxes.py",
            "tests/test_sharp_rounding.py",
            "tests/test_sharp_tails.py",
            "properties/test_paper_bounds.py",
        ],
    ),
    "test": (
        ["checking/evidence.py"],
        ["tests/test_evidence.py", "properties/test_checker.py"],
    ),
    "prover": (
        ["counterexamples/proofs/*", "model/decimals.py", "algorithms/exact_forms.py"],
        [
            "tests/test_certificates.py",
            "tests/test_paths.py",
            "tests/test_proofs.py",
            "tests/test_decimals.py",
            "tests/test_false_predicates.py",
            "tests/test_verdicts.py",
            "properties/test_proofs.py",
            "theorems/test_algebra.py",
        ],
    ),
}
"""For each part, its sources and its checks. A file that one part names is left out of the others' folders."""
LEFT_OUT = "not test_a_plan_shows_it and not _the_board"
"""The first is slow and adds no power. The others read a file, with Polars."""
SETTINGS = {
    "source_paths": ["rankagg"],
    "also_copy": ["conftest.py", "theorems", "properties"],
    # These reword messages, or crash at once and would flatter the score.
    "disable_mutation_types": ["string", "argument", "assignment", "lambda"],
    # A mutant has hung if it takes 3 × (its checks' usual time + 4 s).
    "timeout_multiplier": 3,
    "timeout_constant": 4,
    "pytest_add_cli_args": ["--tb=no", "--no-summary", "-p", "no:cacheprovider"],
}
FOR_FORKS = """
import sys

sys.modules["polars"] = None


def pytest_collection_finish():
    modules = [module for name, module in sys.modules.items() if name.startswith("rankagg.")]
    for value in [value for module in modules for value in vars(module).values()]:
        if hasattr(value, "cache_clear"):
            value.cache_clear()
"""
"""mutmut runs the checks once, and then forks for each mutant. Polars would wait for ever there, which would count as a
catch. And a cached result of the first run would keep the mutant from being called."""
FAILED, HUNG = ("killed", "segfault"), "timeout"


def prepare(part):
    """A fresh copy of the project, with mutmut's settings for this part."""
    folder = ROOT / "mutants" / part
    shutil.rmtree(folder, ignore_errors=True)
    for name in COPIED:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    conftest = (ROOT / "conftest.py").read_text(encoding="utf-8")
    (folder / "conftest.py").write_text(conftest + FOR_FORKS, encoding="utf-8")
    sources, checks = PARTS[part]
    elsewhere = [source for other in PARTS if other != part for source in PARTS[other][0]]
    settings = SETTINGS | {
        "only_mutate": [f"rankagg/{source}" for source in sources],
        "do_not_mutate": [f"rankagg/{source}" for source in elsewhere if source.endswith(".py")],
        "pytest_add_cli_args_test_selection": [*checks, "-k", LEFT_OUT],
    }
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    (folder / "pyproject.toml").write_text(f"{project}\n[tool.mutmut]\n{table}", encoding="utf-8")
    return folder


def outcomes(part):
    folder = prepare(part)
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # mutmut takes every core
    subprocess.run([sys.executable, "-m", "mutmut", "run"], cwd=folder, env=one_thread, stdout=sys.stderr, check=True)
    counts = Counter()
    for path in folder.glob("mutants/**/*.meta"):
        codes = json.loads(path.read_text(encoding="utf-8"))["exit_code_by_key"].values()
        counts.update(status_by_exit_code[code] for code in codes)
    return counts


def row(name, counts):
    failed = sum(counts[status] for status in FAILED)
    caught = failed + counts[HUNG]
    total = counts.total()
    return f"| {name} | {caught / total:.1%} | {total:,} | {failed:,} | {counts[HUNG]:,} | {total - caught:,} |"


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    named = [name for sources, checks in PARTS.values() for name in (*(f"rankagg/{s}" for s in sources), *checks)]
    if missing := [name for name in named if not any(ROOT.glob(name))]:
        raise click.ClickException(f"PARTS names files that do not exist: {', '.join(missing)}")
    print("| part | caught | mutants | failed a check | hung | survived |")
    print("|---|---|---|---|---|---|")
    total = Counter()
    for part in parts or PARTS:
        counts = outcomes(part)
        print(row(part, counts), flush=True)  # so that a later part's failure does not lose it
        total += counts
    print(row("all", total))


if __name__ == "__main__":
    main()
