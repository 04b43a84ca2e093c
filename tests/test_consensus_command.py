"""`rankagg consensus`."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest

HEADER = "# NUMBER ALTERNATIVES: 3\n" + "".join(f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate("ABC", 1))
ODD = HEADER + "1: 3,2,1\n2: 2,1,3\n"


@pytest.fixture
def run(cli, tmp_path):
    def run(name, text, *options):
        (tmp_path / name).write_text(text)
        return cli("consensus", tmp_path / name, *options)

    return run


def parsed(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_a_cycle_has_several_optima(run):
    text = "A,B,C\nB,C,A\nC,A,B\n"
    found = parsed(run("votes.csv", text, "--format", "json"))
    assert "".join(found["order"]) in ("ABC", "BCA", "CAB") and type(found["cost"]) is int
    assert [found[key] for key in ("cost", "lower_bound", "proved", "unique", "model")] == [4, 4, True, False, None]
    shown = run("votes.csv", text).stdout
    assert "reverses 4 of 9" in shown and "Proved optimal" in shown and "not unique" in shown


@pytest.mark.parametrize(("unranked", "cost", "words"), [("ignore", 0, "not compared"), ("last", 1, "below")])
def test_unranked_items_are_kept_and_the_reading_is_stated(run, unranked, cost, words):
    text = HEADER + "2: 1,2\n1: 2\n"
    found = parsed(run("votes.soi", text, "--unranked", unranked, "--format", "json"))
    assert (found["order"], found["cost"], found["unranked"]) == (list("ABC"), cost, unranked)
    assert found["uncompared"] == (["C"] if unranked == "ignore" else [])
    shown = run("votes.soi", text, "--unranked", unranked).stdout
    assert words in shown and ("place means nothing: C" in shown) == (unranked == "ignore")


def test_ties_cost_nothing(run):
    shown = run("votes.toc", HEADER + "7: 2,{1,3}\n1: 3,2,1\n").stdout
    assert "reverses 1 of 17 pairwise preferences. Ties cost nothing." in shown and "No other order" in shown


def test_pairs_with_real_weights(run):
    found = parsed(run("pairs.csv", "winner,loser,weight\nA,B,0.75\nB,A,0.25\n", "--format", "json"))
    assert (found["order"], found["cost"], found["unranked"]) == (["A", "B"], 0.25, None)


def test_one_theta_is_centred_on_the_consensus(run):
    text = HEADER + "8: 1,2,3\n4: 1,3,2\n4: 2,1,3\n2: 2,3,1\n2: 3,1,2\n1: 3,2,1\n"
    model = parsed(run("votes.soc", text, "--fit", "single", "--format", "json"))["model"]
    assert (model["kind"], model["center"], model["theta"]) == ("single", list("ABC"), pytest.approx(math.log(2)))
    assert "theta 0.6931, log-likelihood -33.436 (the maximum)" in run("votes.soc", text, "--fit", "single").stdout


def test_the_per_stage_centre_is_not_given_as_the_consensus(run):
    found = parsed(run("votes.soc", ODD, "--fit", "per-stage", "--format", "json"))
    assert found["order"] == list("BAC")
    assert found["model"] == {
        "kind": "per-stage",
        "center": list("CBA"),
        "theta": [0, None],
        "log_likelihood": pytest.approx(-3 * math.log(3)),
        "proved": True,
    }
    shown = run("votes.soc", ODD, "--fit", "per-stage").stdout
    assert "not the consensus" in shown and shown.split()[-8:] == ["1", "C", "0", "2", "B", "inf", "3", "A"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("votes.soi", HEADER + "1: 1,2\n", "leave items out"),
        ("votes.toc", HEADER + "1: 1,{2,3}\n", "has rankings with ties"),
        ("pairs.csv", "winner,loser\nA,B\n", "comparisons of pairs"),
        ("votes.soc", HEADER + "1: 1,2,3\n1: 1,1,2\n", "line 6"),
    ],
)
def test_bad_input_gets_one_message(run, name, text, message):
    result = run(name, text, "--fit", "single")
    assert (result.exit_code, result.stdout) == (2, "") and message in result.stderr


def test_a_search_out_of_time_says_so(run):
    text = "\n".join(",".join(f"item{(start + k) % 20}" for k in range(20)) for start in range(20))
    options = "--time-limit", 0, "--fit", "per-stage"
    found, shown = parsed(run("votes.csv", text, *options, "--format", "json")), run("votes.csv", text, *options).stdout
    assert not found["proved"] and not found["model"]["proved"] and found["lower_bound"] < found["cost"]
    assert f"a gap of {100 * found['gap']:.2g}%" in shown and "not proved to be" in shown and "Proved" not in shown


def test_names_cannot_steer_the_terminal(run):
    shown = run("votes.soi", HEADER.replace(": C", ": [red]\x1b[2J") + "1: 1,2\n").stdout
    assert "\x1b" not in shown and "[red]" in shown


def test_twenty_items_need_no_compiler(tmp_path):
    rankings = np.random.default_rng(0).random((15, 20)).argsort()
    (tmp_path / "votes.csv").write_text("\n".join(",".join(f"item{k}" for k in row) for row in rankings))
    command = [sys.executable, "-X", "importtime", "-m", "rankagg", "consensus", tmp_path / "votes.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Proved optimal" in done.stdout and "numba" not in done.stderr


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("00004-00000103.soc", 708),
        ("00024-00000001.soc", 1944),
        ("00006-00000011.soc", 86),
        ("00001-00000002.soi", 114158),
        ("00052-00000071.soi", 812),
        ("00003-00000001.toc", 1212),
        ("00021-00000011.toi", 154013),
    ],
)
def test_preflib_costs_are_proved(cli, real_data, name, cost):
    found = parsed(cli("consensus", real_data / "preflib" / name, "--format", "json"))
    assert (found["cost"], found["lower_bound"], found["proved"]) == (cost, cost, True)


def test_a_large_file_returns_with_its_gap(cli, real_data):
    found = parsed(
        cli("consensus", real_data / "preflib" / "00011-00000004.soi", "--time-limit", 1, "--format", "json")
    )
    assert len(found["order"]) == 1467 and not found["proved"] and 0 < found["lower_bound"] < found["cost"]
