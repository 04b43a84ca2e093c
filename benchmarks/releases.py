"""`python -m benchmarks.releases FOLDER`: audit the releases before and after a fix, installed under FOLDER."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import rankagg as ra

FIXES = [
    ("elote#2", "elote:EloCompetitor", "updates", "0.0.1", "0.0.5"),
    ("elote#3", "elote:GlickoCompetitor", "probabilities", "0.0.1", "0.0.5"),
    ("elote#73", "elote:GlickoCompetitor", "on-average", "1.2.0", "1.3.0"),
    ("elote#83", "elote:Glicko2Competitor", "sides", "1.2.0", "1.3.0"),
    ("elote#90", "elote:ColleyMatrixCompetitor", "equal-records", "1.2.0", "1.3.0"),
    ("elote#105", "elote:TrueSkillCompetitor", "probabilities", "1.2.0", "1.3.0"),
    ("elote#78, #113", "elote:TrueSkillCompetitor", "calibration", "1.2.0", "1.3.0"),
    ("openskill.py#173", "openskill.models:PlackettLuce", "draws", "6.1.3", "6.2.0"),
]


def environment(folder, package, version):
    """One that holds this release alone. It borrows the dependencies from ours, which come later on its path."""
    place = folder / f"{package}-{version}"
    if not place.exists():
        venv.create(place, symlinks=True)
        [packages] = place.glob("lib/*/site-packages")
        install = ["pip", "install", "-q", "--no-deps", "--target", packages, f"{package}=={version}"]
        subprocess.run([sys.executable, "-m", *install], check=True)
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return place


def verdict(folder, ranker, check, version):
    package = ranker.partition(":")[0].partition(".")[0]
    found = ra.audit(ranker, python=environment(folder, package, version), only=check, budget=120)
    assert found.version == version
    outcome = found.outcomes[check]
    return f"{version}: **{outcome.cause}**" if outcome.cause else f"{version}: {outcome.verdict}"


def main(folder):
    print("| report | ranker | check | before | after |\n| --- | --- | --- | --- | --- |")
    for report, ranker, check, *versions in FIXES:
        before, after = (verdict(Path(folder).absolute(), ranker, check, version) for version in versions)
        print(f"| {report} | `{ranker}` | `{check}` | {before} | {after} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
