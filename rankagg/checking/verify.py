"""Our own two suites, or a user's files of claims: what they say, and their run in a pytest process of its own."""

import inspect
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankagg.checking.ledger import STREAM_PREFIX, UNKNOWN_CLAIM, Ledger, Row, selects, unmatched
from rankagg.errors import InputError, describe
from rankagg.files import write_whole

if TYPE_CHECKING:
    from rankagg.checking.claims import Claim


def suites_folder() -> Path:
    """Where `theorems/` and `properties/` are: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_suites" if (package / "_suites").is_dir() else package.parent


def suite_paths() -> list[Path]:
    return [suites_folder() / suite for suite in ("theorems", "properties")]


def is_ours(file: Path) -> bool:
    return file.resolve().parent in suite_paths()


def files_and_ids(names: Sequence[str | Path]) -> tuple[list[str], list[str]]:
    """A name that ends in .py is a file of claims. Any other is an id, or the start of some."""
    texts = list(dict.fromkeys(map(str, names)))
    files = [text for text in texts if text.endswith(".py")]
    return files, [text for text in texts if text not in files]


def _claims_in(file: Path) -> list["Claim"]:
    from rankagg.checking.claims import Claim

    folder = str(file.resolve().parent)
    sys.path.insert(0, folder)  # as for a script, the modules beside it can be imported
    try:
        with redirect_stdout(sys.stderr):  # what it prints must not mix with our JSON
            values = runpy.run_path(str(file)).values()
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {file}: {describe(error)}") from error
    finally:
        sys.path.remove(folder)
    tests = [value for value in values if inspect.isfunction(value)]
    claims = [claim for test in tests for claim in getattr(test, "claims", ()) if isinstance(claim, Claim)]
    if not claims:
        raise InputError(f"{file} has no claim: put @ra.claim(...) on a function at its top level")
    return claims


def claims_named(names: Sequence[str | Path] = ()) -> dict[str, "Claim"]:
    """The claims that `names` select, by id. With no file among them, they select from our own."""
    files, ids = files_and_ids(names)
    ours = [file for suite in suite_paths() for file in sorted(suite.glob("test_*.py"))]
    claims: dict[str, Claim] = {}
    for file in map(Path, files or ours):
        for claim in _claims_in(file):
            first = claims.setdefault(claim.id, claim)
            if first is not claim:
                raise InputError(f"two claims have the id {claim.id}: at {first.place} and {claim.place}")
    if error := unmatched(ids, list(claims)):
        raise InputError(error)
    return {key: claim for key, claim in claims.items() if not ids or any(selects(each, key) for each in ids)}


def _processes(ids: Sequence[str], thorough: bool, workers: int | None) -> str:
    """The value of pytest-xdist's `-n`, where 0 means none but the main process."""
    if workers is not None:
        return str(workers if workers > 1 else 0)
    is_quick = 0 < len(ids) <= 3 and not thorough  # so few are done before workers would start
    return "0" if is_quick else "auto"


def _pytest(files: Sequence[str], scratch: Path) -> list[str]:
    """The command that collects the claims of these files, or our own, with none of the user's configuration."""
    paths = [Path(file).resolve() for file in files] or suite_paths()
    folders = [str(path.parent) for path in paths]
    root = os.path.commonpath(folders)
    (scratch / "pytest.ini").write_text("[pytest]\n")
    command = [sys.executable, "-P", "-m", "pytest", *map(str, paths), "-q", "--tb=short"]
    command += ["-c", str(scratch / "pytest.ini"), f"--rootdir={root}", f"--confcutdir={root}", "--noconftest"]
    command += ["--import-mode=importlib", "-p", "no:cacheprovider", "-p", "rankagg.plugin", "-p", "xdist.plugin"]
    # The default family, xunit2, allows a test no properties.
    command += [f"--junitxml={scratch / 'junit.xml'}", "-o", "junit_family=xunit1"]
    if files:
        command += ["-o", f"pythonpath={shlex.join(folders)}"]
    return command


def _environment(scratch: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return inherited | {
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONUTF8": "1",
        "OMP_NUM_THREADS": "1",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch),  # or it leaves a folder where the user stands
    }


def verify(
    ids: Sequence[str | Path] | str | Path = (),
    seed: int = 0,
    thorough: bool = False,
    workers: int | None = None,
    progress: Callable[[float, float], None] | None = None,
    junit: str | Path | None = None,
) -> Ledger:
    """Check claims, and return their ledger.

    - `ids`: the claims or families to check, by default all. Any that ends in .py is a file of your own claims, and
      those files then take the place of our suites.
    - `seed`: fixes the cases and the trials.
    - `thorough`: tries ten times the cases, and larger ones.
    - `workers`: the number of processes. By default a whole or thorough run uses every core.
    - `progress`: a function of (done, total), which is called after each claim.
    - `junit`: a path at which to write a JUnit XML report.
    """
    names = [ids] if isinstance(ids, str | Path) else ids
    files, selectors = files_and_ids(names)
    if files:  # a faulty file gets one clear error, and its tests that are no claims are left out
        selectors = list(claims_named(names))
    options = ["-n", _processes(selectors, thorough, workers), "--dist=worksteal"]
    options += ["--rankagg-stream", f"--rankagg-seed={seed}", *(f"--rankagg-claim={each}" for each in selectors)]
    if thorough:
        options.append("--rankagg-thorough")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rows = _rows_from(_pytest(files, scratch) + options, _environment(scratch), progress)
        if junit:
            write_whole(junit, (scratch / "junit.xml").read_bytes())
    return Ledger(rows, seed, thorough, files)


def _rows_from(
    command: list[str], environment: dict[str, str], progress: Callable[[float, float], None] | None
) -> list[Row]:
    rows = []
    output = []
    total = 0
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment, encoding="utf-8", **pipes) as run:
        for line in run.stdout or ():
            if line.startswith(STREAM_PREFIX):
                collected, row = line.removeprefix(STREAM_PREFIX).split(" ", 1)
                total = int(collected)
                rows.append(Row(**json.loads(row)))
                if progress:
                    progress(len(rows), total)
            elif line.strip():
                output.append(line)
    if unknown := re.search(f"{UNKNOWN_CLAIM}.*", "".join(output)):
        raise InputError(unknown[0])
    is_whole = 0 < len(rows) == total
    if not is_whole or (run.returncode and all(row.as_expected for row in rows)):  # it failed, but no row says so
        note = "".join(output[-8:])
        rows.append(Row("pytest", "Every claim runs to its end.", "supported", kind="self-test", note=note))
    return rows
