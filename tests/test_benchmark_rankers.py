"""Users' rankers in a benchmark: their processes, their failures, their saved results and their names."""

import csv
import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import rankagg as ra
from rankagg.report import benchmark as report

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the benchmark needs POSIX")
SMALL = {"families": "btl-geometric", "sizes": 4, "designs": "draws", "top": 1, "trials": 50, "references": "borda"}


def of(result, ranker):
    return [{**row, "ranker": None} for row in result.rows + result.curves if row["ranker"] == ranker]


@pytest.fixture
def no_plots(monkeypatch):
    """Drawing takes longer than a small benchmark does."""
    monkeypatch.setattr("rankagg.report.benchmark_files.drawings", lambda *args: [])


def borda_by_hand(p_hat):
    return p_hat.sum(0)


def test_a_failing_ranker_costs_only_its_own_rows():
    def picky(p_hat):
        if (p_hat == 1).any():
            raise SystemExit("a perfect record")
        return p_hat.sum(0)

    rankers = {
        "raises": lambda wins: 1 // 0,
        "dies": lambda wins: os._exit(3),
        "rubbish": lambda wins: "x",
        "nan": lambda wins: wins[0] * np.nan,
        "picky": picky,
        "sound": borda_by_hand,
    }
    result = ra.benchmark(rankers, **SMALL, workers=2)
    rows = {row["ranker"]: row for row in result.rows}
    causes = {"raises": "ZeroDivisionError", "dies": "status 3", "rubbish": "must return 4 scores", "nan": "NaN"}
    for name, cause in causes.items():
        assert (rows[name]["status"], rows[name]["need"]) == ("failed", None)
        assert cause in rows[name]["reason"]
    assert "a perfect record" in rows["picky"]["reason"]
    assert rows["picky"]["need"] > rows["borda"]["need"]
    assert of(result, "sound") == of(result, "borda") == of(ra.benchmark(**SMALL, workers=1), "borda")


def test_adaptive_rankers_have_their_comparisons_and_their_share_right():
    def round_robin(duel, n, games):
        return [sum(duel(i, j, games) for j in range(n) if j != i) for i in range(n)]

    def forever(duel, n):
        while True:
            duel(0, 1, 10**10)

    rankers = {
        "ample": lambda duel, n: round_robin(duel, n, 500),
        "hasty": lambda duel, n: round_robin(duel, n, 1),
        "budgeted": lambda duel, n, budget: round_robin(duel, n, budget // 12),
        "forever": forever,
        "misread": lambda duel, n: np.argmax(round_robin(duel, n, 5000)),
    }
    result = ra.benchmark(rankers, **SMALL | {"trials": 200}, workers=1)
    rows = {row["ranker"]: row for row in result.rows}
    assert report.verdicts(result)[-1] == "misread failed in the one case."
    found = {name: (row["design"], row["status"], row["comparisons"]) for name, row in rows.items()}
    assert found["ample"] == ("adaptive", "ok", 6000)
    assert found["hasty"] == ("adaptive", "never", 12)
    assert (rows["ample"]["need"], rows["ample"]["rate"]) == (6000, 1)
    assert 0.5 < rows["hasty"]["rate"] < 0.9
    assert (rows["forever"]["status"], rows["forever"]["rate"], rows["forever"]["errors"]) == ("never", 0, 0)
    budgeted = rows["budgeted"]
    assert budgeted["information_bound"] < budgeted["comparisons"] <= budgeted["need"] < 2 * rows["borda"]["need"]


def test_an_adaptive_ranker_that_raises_at_times_is_not_taken_for_a_slow_one():
    calls = []

    def shaky(duel, n):
        calls.append(n)
        if len(calls) <= 3:
            raise RuntimeError("not yet")
        return [sum(duel(i, j, 10**6) for j in range(n) if j != i) for i in range(n)]

    [row] = ra.benchmark(shaky, **SMALL | {"references": ()}, time_limit=0.5).rows
    assert (row["status"], row["need"]) == ("ok", 12 * 10**6)


def test_a_ranker_that_hangs_is_tried_twice():
    options = SMALL | {"families": ["sst", "ln", "gln"], "references": (), "instances": 1}
    result = ra.benchmark(lambda wins: time.sleep(1000), **options, timeout=0.2, workers=1)
    assert [row["reason"] for row in result.rows] == [
        *["it hung: a call outlasted timeout=0.2"] * 2,
        "it was not tried, since it hung on other cases",
    ]


def test_a_slow_ranker_gets_no_more_calls_than_its_time_allows():
    def slow(p_hat):
        time.sleep(0.02)
        return p_hat.sum(0)

    row, _ = ra.benchmark(slow, **SMALL, time_limit=1).rows
    assert row["cut_short"]
    assert row["trials"] <= 51


def test_a_rerun_reuses_the_built_in_results_and_measures_a_users_ranker_afresh(tmp_path, monkeypatch, no_plots):
    monkeypatch.chdir(tmp_path)
    Path("mine.PY").write_text(
        "import sqlite3\n"
        "[SIGN] = sqlite3.connect('settings.db').execute('PRAGMA user_version').fetchone()\n"
        "def f(p_hat): return SIGN * p_hat.sum(0)"
    )

    def run(sign):
        with closing(sqlite3.connect("settings.db")) as settings:
            settings.execute(f"PRAGMA user_version = {sign}")
        return ra.benchmark("mine.PY:f", "out", **SMALL, workers=1)

    first, second = run(+1), run(-1)
    assert [(result.rows[0]["status"], result.resumed) for result in (first, second)] == [("ok", 0), ("never", 1)]
    assert of(first, "borda") == of(second, "borda")
    assert first.rows[0]["ranker"] == "f"


def test_a_folder_of_the_release_opens_and_its_files_are_known_as_ours(tmp_path, no_plots):
    """Version 0.2.0 wrote this record, of Borda on 25 trials. Of its files, only needs.csv is kept here."""
    stored = Path(__file__).parent / "data" / "benchmark-0.2.0"
    with closing(sqlite3.connect(tmp_path / ".rankagg-benchmark.sqlite")) as record:
        record.executescript((stored / "record.sql").read_text())
    old = (stored / "needs.csv").read_bytes()
    (tmp_path / "needs.csv").write_bytes(old + b"a note")
    with pytest.raises(ra.InputError, match="has changed since"):
        ra.benchmark(out=tmp_path, **SMALL)
    (tmp_path / "needs.csv").write_bytes(old)
    assert ra.benchmark(out=tmp_path, **SMALL).rows[0]["status"] == "ok"
    assert (tmp_path / "needs.csv").read_bytes() != old


def test_names_stay_text(tmp_path, capsys):
    name = "=<script>$\\input{x}$|%\x1b[2J中"
    result = ra.benchmark({name: "borda", "_hidden": "borda", "borda": "copeland"}, tmp_path, **SMALL)
    assert [row["ranker"] for row in result.rows] == [name, "_hidden", "borda (2)", "borda"]
    assert json.loads((tmp_path / "results.json").read_text()) == result.to_dict()
    assert "<script" not in (tmp_path / "index.html").read_text("utf-8")
    assert "_hidden" in (tmp_path / "need-winner-n4-draws.svg").read_text("utf-8")
    assert r"\input" not in (tmp_path / "needs.tex").read_text("utf-8")
    rows = list(csv.DictReader((tmp_path / "needs.csv").read_text("utf-8").splitlines()))
    assert rows[0]["ranker"].startswith("'=<script>")
    assert r"\<script\>" in report.markdown(result)
    report.print_summary(result, "page")
    assert "\x1b" not in capsys.readouterr().out


def test_the_command_with_a_file(cli, tmp_path, monkeypatch, no_plots):
    monkeypatch.chdir(tmp_path)
    games = ["Ann,Bo"] * 3 + ["Bo,Ann"] * 2 + ["Ann,Cy"] * 3 + ["Cy,Ann"] * 2 + ["Bo,Cy"] * 9 + ["Cy,Bo"]
    Path("games.csv").write_text("\n".join(["winner,loser", *games]))
    options = ["benchmark", "--out", "out", "--quick", "--data", "games.csv", "--family", "data", "--top", 1]
    done = cli(*options, "copeland", "--reference", "borda", "--format", "json")
    assert str(ra.read("games.csv").reading) in done.stderr
    rows = json.loads(done.stdout)["rows"]
    assert [(row["ranker"], row["status"]) for row in rows] == [("copeland", "ok"), ("borda", "never")]
    assert rows[1]["reason"].endswith("puts Bo above Ann")
    missing = cli(*options, "absent.py:f")
    assert (missing.exit_code, "cannot load absent.py:f" in missing.stderr) == (2, True)
    assert "not written by rankagg reproduce" in cli("reproduce", "--out", "out").stderr


def test_a_workers_message_names_a_keyword_in_python_and_a_flag_in_a_command(cli, tmp_path, monkeypatch, no_plots):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text("def order(wins): return (-wins.sum(1)).argsort()\ndef odd(graph, solver): pass")
    [row] = ra.benchmark("mine.py:order", **SMALL | {"references": ()}).rows
    assert 'Say so with returns="order"' in row["reason"]
    options = ["--out=out", "--family=sst", "--size=4", "--design=draws", "--top=1", "--trials=25", "--reference=none"]
    [row] = json.loads(cli("benchmark", "mine.py:order", *options, "--format=json").stdout)["rows"]
    assert "Say so with --returns order" in row["reason"]
    for command in (["benchmark", *options], ["audit"], ["counterexample", "--returns=scores"]):
        assert "Choose with --input," in cli(*command, "mine.py:odd").stderr
    with pytest.raises(ra.InputError, match="Choose with input=,"):
        ra.audit("mine.py:odd")


def test_dask_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, scheduler_kwargs=scheduler, **loopback) as cluster:
        result = ra.benchmark({"mine": lambda p_hat: p_hat.sum(0)}, **SMALL, scheduler=cluster.scheduler_address)
    assert of(result, "mine") == of(ra.benchmark(**SMALL), "borda")
