"""Runs the two suites in a pytest process of their own, which no user's configuration can reach."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from rankagg.checking.ledger import STREAM_PREFIX, UNKNOWN_CLAIM, Ledger, Row
from rankagg.errors import InputError
from rankagg.files import write_whole


def suites_folder() -> Path:
    """Where `theorems/` and `properties/` are: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_suites" if (package / "_suites").is_dir() else package.parent


def verify(
    ids: Sequence[str] = (),
    seed: int = 0,
    thorough: bool = False,
    workers: int | None = None,
    progress: Callable[[float, float], None] | None = None,
    junit: str | Path | None = None,
) -> Ledger:
    """Check the claims that `ids` select, or all of them. By default a whole or thorough run uses every core."""
    ids = [ids] if isinstance(ids, str) else ids
    root, rows, output = suites_folder(), [], []
    if workers is None:
        processes = "auto" if thorough or not ids or len(ids) > 3 else "0"
    else:
        processes = str(workers if workers > 1 else 0)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pytest.ini").write_text("[pytest]\n")
        command = [
            *(sys.executable, "-m", "pytest", str(root / "theorems"), str(root / "properties"), "-q", "--tb=short"),
            *("-c", "pytest.ini", f"--rootdir={root}", "--noconftest", "--import-mode=importlib"),
            *("-p", "no:cacheprovider", "-p", "rankagg.plugin", "-p", "xdist.plugin", "-n", processes),
            *("--junitxml=junit.xml", "--rankagg-stream", f"--rankagg-seed={seed}"),
            *["--rankagg-thorough"] * thorough,
            *(f"--rankagg-claim={selector}" for selector in ids),
        ]
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        ) as run:
            for line in run.stdout or ():
                if line.startswith(STREAM_PREFIX):
                    total, row = line.removeprefix(STREAM_PREFIX).split(" ", 1)
                    rows.append(Row(**json.loads(row)))
                    if progress:
                        progress(len(rows), int(total))
                elif line.strip():
                    output.append(line)
        if unknown := re.search(f"{UNKNOWN_CLAIM}.*", "".join(output)):
            raise InputError(unknown[0])
        if run.returncode and all(row.as_expected for row in rows):
            rows.append(Row("pytest", "The suites run to their end.", "supported", note="".join(output[-8:])))
        if junit:
            write_whole(junit, Path(folder, "junit.xml").read_bytes())
    return Ledger(rows, seed, thorough)
