"""Figure 1: which algorithm converges to an optimal order under which condition."""

import rankagg as ra
from rankagg.algorithms.theory import exact_scores
from rankagg.checking.claims import claim, sized
from rankagg.checking.recovery import misses
from rankagg.strategies import distributions
from rankagg.targets.order import wrong_pairs

BTL = sized(distributions, "btl")
LN = sized(distributions, "ln", exclusive=True, extremes=True)
GLN = sized(distributions, "gln", exclusive=True, extremes=True)


@claim("figure-1/rank-centrality/btl", name="rank-centrality", condition="BTL", d=BTL)
@claim("figure-1/least-squares/btl", name="least-squares", condition="BTL", d=BTL)
@claim("figure-1/borda/btl", name="borda", condition="BTL", d=BTL)
@claim("figure-1/borda/ln", name="borda", condition="LN", d=LN)
@claim("figure-1/btl-ml/btl", name="btl-ml", condition="BTL", d=BTL)
@claim("figure-1/btl-ml/ln", name="btl-ml", condition="LN", d=LN)
@claim("figure-1/svm/btl", name="svm", condition="BTL", d=BTL)
@claim("figure-1/svm/ln", name="svm", condition="LN", d=LN)
@claim("figure-1/svm/gln", name="svm", condition="GLN", d=GLN)
def test_tick(check, name, condition, d):
    """On every tie-free {condition} distribution, {name} converges to an optimal order."""
    assert ra.recovers(exact_scores(name, d), d)
    m = ra.paper_bound(name, d, 0.05)
    check.fails_at_most(0.05, misses(name, d, m))
    check.fails_at_most(0.2, misses(name, d, m**2))


ON_LN = {"d": ra.Distribution(ra.upper(0.1, 0.4, 0.3))}
ON_GLN = {"d": ra.Distribution(ra.upper(0.1, 0.4, 0.4))}


@claim("figure-1/rank-centrality/ln", name="rank-centrality", condition="LN", shown_by=ON_LN)
@claim("figure-1/rank-centrality/gln", name="rank-centrality", condition="GLN", shown_by=ON_GLN)
@claim("figure-1/least-squares/ln", name="least-squares", condition="LN", shown_by=ON_LN)
@claim("figure-1/least-squares/gln", name="least-squares", condition="GLN", shown_by=ON_GLN)
@claim("figure-1/borda/gln", name="borda", condition="GLN", shown_by=ON_GLN)
@claim("figure-1/btl-ml/gln", name="btl-ml", condition="GLN", shown_by=ON_GLN)
def test_cross(check, name, condition, d):
    """On some {condition} distribution, the chance that {name} recovers an optimal order tends to 0."""
    assert ra.classify(d.P).name == condition.lower()
    assert wrong_pairs(exact_scores(name, d), d.P, strict=True)
    rates = [f"{ra.recovery(name, d, 10**power, 1000, check.rng).rate:.0%}" for power in (2, 3, 4)]
    check.note(f"recovers {', '.join(rates)} at m = 1e2, 1e3, 1e4")
    check.count(3000)
    for m, recovers_at_most in [(10**5, 0.05), (10**7, 0.01), (10**30, 0.001)]:
        missed = misses(name, d, m)
        check.fails_at_most(recovers_at_most, lambda trials, rng, missed=missed: trials - missed(trials, rng))


@claim("figure-1/svm/ties", kind="", m=10**12, refuted_by={"d": ra.Distribution(ra.upper(0.9, 0.5, 0.5))})
@claim("figure-1/svm/ties/repaired", kind="tie-free ", m=10**40, d=sized(distributions, "gln"))
def test_svm_ticks_need_no_ties(check, kind, m, d):
    """On every {kind}GLN distribution, the SVM converges to an optimal order."""
    if ra.classify(d.P).name != "cyclic":
        check.fails_at_most(0.05, misses("svm", d, m))


@claim("figure-1/svm/ties/strict", shown_by={"d": ra.Distribution(ra.upper(0.1, 0.5, 0.5, 0.1, 0.4, 0.5))})
def test_ties_can_make_the_svm_strictly_wrong(check, d):
    """On some GLN distribution with ties, the SVM keeps putting a loser strictly above its winner."""
    assert ra.classify(d.P).name != "cyclic"

    def strictly_wrong(trials, rng):
        scores = ra.svm_rank(d.sample(10**12, trials, rng).p_hat).scores
        return sum(bool(wrong_pairs(row, d.P, strict=True)) for row in scores)

    check.fails_more_than(0.02, strictly_wrong)
