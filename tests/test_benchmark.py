"""What a benchmark measures, and what it calls real. Most points are measured in this process."""

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import rankagg as ra
from rankagg.benchmarking import problems, results
from rankagg.benchmarking.entrants import Entrant
from rankagg.benchmarking.measuring import Allowance, measure
from rankagg.benchmarking.problems import FAMILIES
from rankagg.benchmarking.results import MeasuredCase, discoveries, paired
from rankagg.benchmarking.trials import Trials
from rankagg.checking.evidence import consistent
from rankagg.checking.need import Crossing, OutOfTrials
from rankagg.report import benchmark as report
from rankagg.targets import Target

ALLOWANCE = Allowance(seed=0, delta=0.05, trials=400, seconds=1, timeout=1)
NEVER = {"status": "never", "need": None, "interval": None}


def problem_of(d, design="draws"):
    return problems.make_problems("mine", [d], getattr(ra.Design, design)(), [Target(), Target(1)], 0.05)[0]


def measured(problem, *names):
    """For the whole order, and for the winner."""
    found = {name: [measure(Entrant(name, name), problem, ALLOWANCE)] for name in names}
    return [MeasuredCase([problem], target, found) for target in problem.targets]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n", [3, 8, 40])
def test_each_family_is_in_its_class_and_has_one_order(family, n):
    d = problems.family_instance(family, n, seed=n)
    holds = set(ra.classify(d.P).conditions)
    narrowest = {"btl": "btl", "ln": "ln", "gln": "gln"}.get(family.partition("-")[0], "sst")
    assert narrowest in holds
    assert sorted((d.P > 0.5).sum(0)) == list(range(n))
    if n > 3:
        assert {"btl": None, "sst": "btl", "ln": "sst", "gln": "ln"}[narrowest] not in holds


@pytest.mark.parametrize("weights", [[1, 2, 3, 4], [4, 3, 2, 1]])
@pytest.mark.parametrize("ranker", [lambda wins: np.zeros(4), lambda wins: np.arange(4.0) / 2])
def test_labels_and_ties_give_no_advantage(weights, ranker):
    problem = problem_of(ra.Distribution.btl(weights))
    scores = np.concatenate([part.scores for part in Trials(ra.Ranker(ranker), problem, 0, None).answers(30, 0, 1200)])
    _, counts = np.unique(np.argsort(scores), axis=0, return_counts=True)
    assert len(counts) == 24
    assert consistent(counts, 1200, 1 / 24)


def test_fewer_trials_are_the_first_of_the_same_samples():
    trials = Trials(ra.Ranker("borda"), problem_of(ra.Distribution.btl([1, 2, 3, 4])), 0, None)

    def scores(start, count):
        return np.concatenate([part.scores for part in trials.answers(30, start, count)])

    assert (scores(0, 500)[150:450] == scores(150, 300)).all()
    assert (scores(0, 200) != scores(200, 200)).any()


def test_the_losses_of_two_items_are_exact():
    problem = problem_of(ra.Distribution.btl([2, 3]), "complete")
    rows = list(results.curve_rows(measured(problem, "borda")[0]))
    for row in rows:
        assert row["kendall"] == pytest.approx(1 - row["rate"])
        assert row["excess_error"] == pytest.approx(0.2 * row["kendall"])
    four = next(row for row in rows if row["m"] == 4)  # a tie of 2 to 2 is right half the time
    assert consistent(round(four["rate"] * four["trials"]), four["trials"], 0.648)


@pytest.mark.parametrize(("design", "low", "high"), [("draws", 950, 1350), ("complete", 900, 1300)])
def test_a_need_counts_comparisons_and_agrees_with_the_known_one(design, low, high):
    problem = problem_of(ra.Distribution.btl([1, 2, 3, 4, 5]), design)
    [row] = results.need_rows(measured(problem, "borda")[0], 0.05)
    assert low < row["need"] < high
    assert row["interval"][0] <= row["need"] <= row["interval"][1]
    assert 988 <= row["information_bound"] <= 990


def test_a_need_is_not_moved_to_the_bound():
    problem = problem_of(ra.Distribution.btl([1, 2, 3, 4, 5]))
    [before] = results.need_rows(measured(problem, "borda")[0], 0.05)
    problem.bounds["order"] = before["interval"][1]
    [after] = results.need_rows(measured(problem, "borda")[0], 0.05)
    assert (after["need"], after["interval"]) == (before["need"], before["interval"])


def test_a_familys_interval_covers_the_need_under_other_seeds():
    """With one instance, Copeland's need on this family differs by the seed far more than its interval says."""

    def row(seed):
        draws = ra.Design.draws()
        group = problems.make_problems(
            "sst", problems.family_instances("sst", 6, draws, 6, seed), draws, [Target()], 0.05
        )
        found = [measure(Entrant("copeland", "copeland"), problem, ALLOWANCE) for problem in group]
        return next(results.need_rows(MeasuredCase(group, "order", {"copeland": found}), 0.05))

    lows, highs = zip(*(row(seed)["interval"] for seed in range(4)))
    assert max(lows) < min(highs)


@pytest.fixture(scope="module")
def mixed():
    """Borda often never arrives under the chain, and on gln neither it nor BTL-ML finds the order."""
    names = ["btl-ml", "copeland", "knockout"]
    settings = {"families": ["btl-geometric", "gln"], "sizes": 5, "designs": ["draws", "chain"], "instances": 3}
    return ra.benchmark("borda", references=names, trials=150, workers=1, **settings)


def test_the_medians_are_over_the_same_cases(mixed):
    need = {(row["ranker"], *results.case_of(row)): row for row in mixed.rows}
    cases = {key[1:] for key, row in need.items() if row["design"] == "draws"}
    shared = [case for case in cases if all(need[name, *case]["need"] for name in ("borda", "btl-ml", "copeland"))]
    assert 0 < len(shared) < len(cases)
    for summary in mixed.rankers[:3]:
        rows = [need[summary["ranker"], *case] for case in shared]
        assert summary["over_bound"] == pytest.approx(
            np.median([row["need"] / row["information_bound"] for row in rows])
        )


def test_two_rankers_that_never_arrive_do_not_differ():
    problem = problem_of(ra.Distribution.btl([1, 2, 3]))
    hits = {"often": "1" * 900 + "0" * 100, "seldom": "1" * 600 + "0" * 400}
    found = {name: [{"calls": 1, "curve": [{"m": 9, "hits": {"order": own}}]}] for name, own in hits.items()}
    case = MeasuredCase([problem], "order", found)
    [row] = results.difference_rows([case], [{"ranker": name, "need": None} | case.place for name in hits])
    assert row["p_value"] < 1e-10
    assert not row["real"]


def test_no_bound_is_shown_under_uneven_sampling(mixed):
    assert {row["information_bound"] is None for row in mixed.rows if row["design"] == "chain"} == {True}
    assert {row["information_bound"] is None for row in mixed.rows if row["design"] != "chain"} == {False}
    assert "bound" not in str(report.need_tables(mixed, "")[5, "chain", "order"].rows)


def test_a_marked_best_is_never_larger_than_an_unmarked_need_and_only_a_clear_loss_is_called_one():
    """The second is really worse than the first. The third is too vague to be shown worse than either."""
    case = {"family": "sst", "n": 4, "design": "draws", "target": "order", "status": "ok"}
    needs = {"a": (100, [90, 110]), "b": (108, [95, 115]), "c": (120, [60, 240])}
    rows = [case | {"ranker": name, "need": need, "interval": ends} for name, (need, ends) in needs.items()]
    differences = [case | {"first": "a", "second": "b", "real": True, "better": "a"}]
    rankers = [{"ranker": name, "reference": False} for name in needs]
    result = ra.Benchmark({}, {}, rankers, rows, [], differences, [])
    assert [key[0] for key in results.unbeaten(result)] == ["a"]
    assert report.verdicts(result) == [
        "a is best, or not told apart from the best, in the one case. It always arrives.",
        "b loses in 1 case, by a factor of 1.08 (to a: sst, 4 items, design draws, the whole order). "
        "It always arrives.",
        "c is behind the best, but not clearly, in 1 case. It always arrives.",
    ]


def test_the_verdict_says_which_cases_it_means():
    places = [(family, design) for family in ("sst", "ln", "gln") for design in ("draws", "chain")]
    rows = []
    for family, design in places:
        row = {"ranker": "mine", "family": family, "n": 4, "design": design, "target": "order"}
        arrives = design == "draws" and family != "gln"
        rows.append(row | ({"status": "ok", "need": 9, "interval": [8, 10]} if arrives else NEVER))
    result = ra.Benchmark({}, {}, [{"ranker": "mine", "reference": False}], rows, [], [], [])
    assert report.verdicts(result) == [
        "mine is best, or not told apart from the best, in 2 of 6 cases (some of sst, ln). "
        "It never arrives in 4 of 6 cases (all of chain, gln)."
    ]


def test_the_report_opens_with_a_verdict_and_has_the_adaptive_ranker_beside_the_others(mixed):
    verdict = report.markdown(mixed).splitlines()[0]
    never = sum(row["status"] == "never" for row in mixed.rows if row["ranker"] == "borda")
    assert verdict.startswith("borda is best, or not told apart from the best, in ")
    assert f"It never arrives in {never} of 8 cases" in verdict
    lines = [row[0].text for row in report.need_tables(mixed, "")[5, "draws", "winner"].fields]
    assert lines == ["lower bound", "borda", "btl-ml", "copeland", "adaptive bound", "knockout", "runs right"]
    assert "geometric mean over 3 random instances" in report.latex(mixed)


def test_a_wrong_limit_is_never_and_only_true_differences_are_real():
    problem = problem_of(ra.Distribution(ra.upper(0.4, 0.4, 0.1)))
    found = measured(problem, "borda", "btl-ml", "copeland")
    rows = [row for case in found for row in results.need_rows(case, 0.05)]
    assert [row["status"] for row in rows[:3]] == ["never", "never", "ok"]
    assert rows[0]["reason"].endswith("puts item 1 above item 0")
    differences = results.difference_rows(found, rows)
    assert [row["better"] for row in differences] == [None, "copeland", "copeland"] * 2


def test_equally_good_rankers_are_seldom_called_different():
    rng = np.random.default_rng(0)

    def hits():
        return {m: rng.random(200) < rate for m, rate in enumerate([0.1, 0.3, 0.6, 0.9])}

    alarms = sum(discoveries([paired([hits()], [hits()])["p_value"] for _ in range(10)]).any() for _ in range(200))
    assert alarms <= 20


def test_a_lead_that_depends_on_the_instance_is_no_difference():
    always = {1: np.ones(500, bool)}
    seldom = {1: np.arange(500) < 100}
    assert paired([always], [seldom])["p_value"] < 1e-10
    assert paired([always, always, always, seldom], [seldom, seldom, seldom, always])["p_value"] > 0.05


@pytest.mark.parametrize("trials", [2, 50])
def test_a_rough_interval_covers_the_need(trials):
    def no_time(m, count):
        raise OutOfTrials(0, 0)

    rng = np.random.default_rng(0)
    sizes = 2 ** np.arange(6, 15)
    rates = 1 - (1 - ndtr(ndtri(1 - 0.95 ** (1 / 5)) * np.sqrt(sizes / 1500))) ** 5  # five gaps, and a need of 1,500
    covered = 0
    for _ in range(60):
        search = Crossing(no_time, 0.05, 10**9)
        search.tally = {int(m): (failed, trials) for m, failed in zip(sizes, rng.binomial(trials, rates))}
        need = search.need(1000)
        covered += need.m is not None and need.interval[0] <= 1500 <= need.interval[1]
    assert covered >= 51


def test_data_keeps_its_win_rates_and_its_sampling():
    wins = np.array([[0, 6, 0], [2, 0, 2], [0, 0, 0.0]])
    draws = ra.Design.draws()
    [raw], [fitted] = (
        problems.data_problems(wins, "abc", name, draws, [Target()], 0.05) for name in ("data", "data-fitted")
    )
    assert np.allclose(raw.d.expected_wins, wins / 10)
    assert np.allclose(fitted.d.mu, raw.d.mu)
    assert raw.optimum.order == fitted.optimum.order == [0, 1, 2]
    assert not problems.is_even(draws, raw.d)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"families": "btl"}, "unknown family"),
        ({"families": "data"}, "needs data="),
        ({"sizes": 2}, "at least 3"),
        ({"sizes": []}, "sizes is empty"),
        ({"designs": "star:9"}, "at least 10 items"),
        ({"top": 6}, "nothing to measure"),
        ({"delta": 0.5}, "delta must be"),
        ({"time_limit": float("nan")}, "time_limit"),
        ({"trials": 3}, "at least 25"),
        ({"instances": 0}, "instances must be"),
        ({"epsilon": 0.5}, "epsilon must be"),
        ({"rankers": "knockout", "top": 2}, "needs the target winner"),
        ({"rankers": "borda", "designs": "adaptive"}, "needs a design other than adaptive"),
        ({"references": ()}, "no ranker"),
        ({"rankers": "bord"}, "unknown algorithm"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, options, cause):
    with pytest.raises(ra.InputError, match=cause):
        ra.benchmark(out=tmp_path / "out", quick=True, **options)
    assert not list(tmp_path.iterdir())
