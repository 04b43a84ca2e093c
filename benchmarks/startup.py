"""Start-up, and the suites through the command line and through pytest."""

from pathlib import Path

from benchmarks.harness import Row, process, show

ROOT = Path(__file__).parents[1]


def rows():
    yield Row("`import rankagg`", process("-c", "import rankagg"), "`import choix`", process("-c", "import choix"))
    yield Row("`rankagg --help`", process("-m", "rankagg", "--help"), "evalica", process("-m", "evalica", "--help"))
    yield Row("`rankagg verify theorem-20`", process("-m", "rankagg", "verify", "theorem-20"))
    yield Row("`rankagg verify`", process("-m", "rankagg", "verify", repeat=1))
    suites = process("-m", "pytest", "-n", "auto", "theorems", "properties", repeat=1, cwd=ROOT)
    yield Row("`pytest -n auto theorems properties`", suites)


if __name__ == "__main__":
    show(rows())
