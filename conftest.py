"""Fixtures for `tests/`. The two suites need none: their options live in `rankagg.plugin`."""

import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner

from rankagg.cli.main import main


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A run that a shell starts in the background inherits an ignored Ctrl-C, which some tests need."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not ship."""
    folder = os.environ.get("RANKAGG_DATA")
    if not folder:
        pytest.skip("set RANKAGG_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture
def cli():
    """Runs `rankagg ARGS...` in this process, and gives `.exit_code`, `.stdout` and `.stderr`."""

    def run(*args, stdin=None):
        return CliRunner().invoke(main, [str(arg) for arg in args], input=stdin, catch_exceptions=False)

    return run
