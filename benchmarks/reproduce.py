"""`rankagg reproduce` and `rankagg benchmark`, with --quick. With --full, their whole runs too."""

import sys
import tempfile

from benchmarks.harness import Row, process, show


def reproduce(folder, *options):
    return process("-m", "rankagg", "reproduce", "--out", folder, *options, repeat=1)


def rows(full=False):
    with tempfile.TemporaryDirectory() as folder:
        yield Row("`reproduce --quick`", reproduce(folder, "--quick"))
        yield Row("`reproduce --quick` again", reproduce(folder, "--quick"), note="only the ledger and the drawing")
        quick = process("-m", "rankagg", "benchmark", "--out", f"{folder}/benchmark", "--quick", repeat=1)
        yield Row("`benchmark --quick`", quick)
        if full:
            yield Row("`reproduce`", reproduce(folder))
            yield Row("`benchmark`", process("-m", "rankagg", "benchmark", "--out", f"{folder}/whole", repeat=1))


if __name__ == "__main__":
    show(rows(full="--full" in sys.argv))
