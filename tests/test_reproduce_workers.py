"""The sweeps give the same numbers on any workers, whatever happens to the workers or to the run."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from rankagg.benchmarking import sweeps
from rankagg.benchmarking.experiments import SWEEPS, Settings, measure
from rankagg.benchmarking.sweeps import WorkersLost, open_folder
from rankagg.errors import InputError
from rankagg.rankers.worker import Pool

RECORD = ".rankagg-reproduce.sqlite"
SETTINGS, FIGURES = Settings(3, True, 25), ["figure-3", "failure-shares"]
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def run(path, **options):
    with open_folder(path) as folder:
        return measure(folder, SETTINGS, FIGURES, **options)


def after(points, action):
    """A progress callback that acts once."""
    return lambda done, total: action() if done == points else None


@pytest.fixture(scope="module")
def expected():
    """The rows with no worker and no record."""
    return {name: [row for point in SWEEPS[name](name, SETTINGS) for row in point.result()] for name in FIGURES}


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    # With no dashboard the scheduler still serves a health page, by default on the fixed port 8787.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, scheduler_kwargs=scheduler, **loopback) as cluster:
        yield cluster


def test_local_processes(tmp_path, expected):
    assert run(tmp_path, workers=3).figures == expected


def test_a_need_does_not_depend_on_its_process():
    points = list(SWEEPS["slack"]("slack", SETTINGS))[:5]
    with Pool() as pool:
        assert [point.run(pool) for point in points[::-1]][::-1] == [point.result() for point in points]


def test_a_dead_local_worker_stops_the_run_and_loses_nothing(tmp_path, expected, monkeypatch):
    started = []
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *args, **kw: started.append(popen(*args, **kw)) or started[-1])
    kill = after(5, lambda: started[0].kill())
    with pytest.raises(WorkersLost):
        run(tmp_path, workers=1, progress=kill)
    resumed = run(tmp_path, workers=1)
    assert 5 <= resumed.resumed < resumed.points
    assert resumed.figures == expected


def test_dask_through_the_command_and_with_other_code(cli, cluster, tmp_path, expected, monkeypatch):
    before = cluster.scheduler.n_tasks
    options = "--quick", "--trials", 25, "--seed", 3, "--only", "figure-3", "--format", "json"
    done = cli("reproduce", "--out", tmp_path, *options, "--scheduler", cluster.scheduler_address)
    assert json.loads(done.stdout)["figures"] == {"figure-3": expected["figure-3"]}
    assert cluster.scheduler.n_tasks > before
    monkeypatch.setattr(sweeps, "fingerprint", lambda: "edited")
    with pytest.raises(InputError, match="another rankagg"):
        run(tmp_path, scheduler=cluster.scheduler_address)


@posix
def test_dask_with_a_worker_killed_in_mid_run(cluster, tmp_path, expected):
    held = []

    def kill():
        busiest = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
        held.append(len(busiest.processing))
        os.kill(cluster.workers[busiest.name].pid, signal.SIGKILL)

    assert run(tmp_path, scheduler=cluster.scheduler_address, progress=after(5, kill)).figures == expected
    assert held[0] > 0


def test_no_scheduler_at_the_address(cli, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(sweeps, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = cli("reproduce", "--out", tmp_path, "--quick", "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert (done.exit_code, "cannot reach a Dask scheduler" in done.stderr) == (2, True)


def test_dask_is_not_installed(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = cli("reproduce", "--out", tmp_path, "--quick", "--only", "figure-3", "--scheduler", "unused")
    assert (done.exit_code, "needs Dask" in done.stderr) == (2, True)


@posix
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_an_interrupted_command_resumes(tmp_path, expected, how):
    command = [sys.executable, "-m", "rankagg", "reproduce", "--out", tmp_path, "--quick", "--trials=25", "--seed=3"]
    command += ["--workers=1", *(f"--only={name}" for name in FIGURES)]
    record = tmp_path / RECORD
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as child:
        while child.poll() is None and not (record.exists() and record.read_bytes().count(b'"seed": 3') > 20):
            time.sleep(0.005)
        os.killpg(child.pid, signal.SIGINT) if how == "ctrl-c" else child.kill()
        said = child.communicate(timeout=60)[1]
    assert how == "kill" or (child.returncode, "to resume" in said, "Traceback" in said) == (130, True, False)
    assert all(path.name.startswith(RECORD) for path in tmp_path.iterdir())
    resumed = run(tmp_path, workers=1)
    assert 0 < resumed.resumed < resumed.points
    assert resumed.figures == expected
