"""Each fault is planted in a copy of the package, and must turn the named claim red."""
# ruff: noqa: E501

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest

from rankagg.checking.verify import claims_named, suites_folder

# name: (file, original, fault, the claim that must notice)
FAULTS = {
    "chain runs to the loser": ("algorithms/rank_centrality.py", "chain_scores(P)", "chain_scores(P.mT)", "corollary-8"),
    "pi has the wrong scale": ("algorithms/rank_centrality.py", "Scores(stationary(rates),", "Scores(2 * stationary(rates),", "theorem-7"),
    "reducible chain is uniform": ("algorithms/rank_centrality.py", "np.zeros(", "np.ones(", "property/literal/rank-centrality"),
    "no logarithm": ("algorithms/least_squares.py", "np.log(np.where", "np.abs(np.where", "theorem-10"),
    "unobserved pair is a tie": ("algorithms/least_squares.py", "~complete(observed)", "complete(observed) & False", "property/literal/least-squares"),
    "Borda divides by n - 1": ("algorithms/borda.py", "P.mean(-2)", "P.sum(-2) / (P.shape[-1] - 1)", "theorem-14"),
    "BTL-ML is Borda": ("algorithms/btl_ml.py", "BtlScores(scores,", "BtlScores(P.mean(-2),", "property/exact/btl"),
    "BTL-ML has no repair": ("algorithms/btl_ml.py", "scores = P.mean(-2)", "scores = P.mean(-2) * 0", "theorem-16/repaired"),
    "Newton stops early": ("algorithms/newton.py", "tolerance = 1e-15", "tolerance = 1e-7", "equation-13/repaired"),
    "SVM ranks by alpha": ("algorithms/svm.py", "_merge_ties(f),", "alpha,", "theorem-20"),
    "SVM has half the margin": ("model/hyperplanes.py", "@ stack.alpha >= 1", "@ stack.alpha >= 0.5", "property/exact/svm"),
    "SVM trusts acyclicity": ("model/hyperplanes.py", "[:, 0] < 0.5", "[:, 0] < 5", "beyond/svm-is-majority/missing-pairs"),
    "Copeland counts losses": ("algorithms/copeland.py", "beats.sum(-1,", "beats.sum(-2,", "property/literal/copeland"),
    "sampler has no noise": ("model/sampling.py", "binomial(games, P[favourite, underdog], rng)", "games * P[favourite, underdog]", "property/sampler/moments"),
    "sampler ignores mu": ("model/sampling.py", "= sides(P)\n", "= sides(P); mu = mu * 0 + 1 / len(underdog)\n", "property/sampler/one-at-a-time"),
    "tables skip a count": ("model/tables.py", "row + ~counts[unsure]", "row - counts[unsure]", "property/sampler/tables"),
    "a random graph is binomial": ("model/designs.py", "np.where(rng.random(rates.shape) < rates, m, 0.0)", "1.0 * rng.binomial(int(m), rates)", "property/designs"),
    "sampler trusts NumPy": ("model/sampling.py", "EXACT_UP_TO = 10**12", "EXACT_UP_TO = 9 * 10**18", "property/sampler/large"),
    "rare outcomes are normal": ("model/sampling.py", "mean < 1e8", "mean < 0", "property/sampler/rare"),
    "tiny shares are lost": ("model/sampling.py", "np.divide(counts.mT, games, out=games)", "(counts + counts.mT > 0) - counts / games", "property/sampler/rare"),
    "LN allows equal totals": ("model/conditions/paper.py", "~above(P.sum(-2))", "above(P.sum(-2)).mT", "property/classify"),
    "BTL is loose": ("model/conditions/paper.py", "_unbalanced(w[:, None] * P)", "abs(w[:, None] * P - (w[:, None] * P).T) > 0.1", "lemma-6"),
    "only short cycles count": ("model/graphs.py", "~reachable(arcs).diagonal", "~then(arcs, arcs).diagonal", "beyond/gln-is-acyclic"),
    "a tie is a lucky pass": ("targets.py", "self.arcs & ~higher)", "self.arcs & higher.mT)", "property/recovers"),
    "a wrong constant": ("bounds/paper.py", "1024 * d.n", "512 * d.n", "property/bounds/known"),
    "a wrong exponent": ("bounds/paper.py", "ratio**3", "ratio**2", "property/bounds/known"),
    "B is dropped": ("bounds/paper.py", "max(*terms, B(_mu_min(d)))", "max(terms)", "property/bounds/as-printed"),
    "Lemma 3.5 is halved": ("bounds/paper.py", "/ (_mu_min(d) * _P_min(d))", "/ (2 * _mu_min(d) * _P_min(d))", "lemma-3.5"),
    "the test never refutes": ("checking/evidence.py", 'Evidence("refuted",', 'Evidence("supported",', "property/control/too-few"),
    "the level is not split": ("checking/evidence.py", "LEVEL / looks", "LEVEL", "property/evidence/level"),
    "failures go uncounted": ("checking/recovery.py", "int(np.count_nonzero(is_wrong | is_blank))", "0", "property/control/wrong-class"),
    "events go uncounted": ("checking/recovery.py", "int(np.count_nonzero(happened))", "0", "property/control/tight-lemma"),
    "SST is MST": ("model/conditions/beyond_paper.py", "partial(_test_transitivity, np.maximum)", "partial(_test_transitivity, np.minimum)", "property/conditions"),
    "MST is not constructed": ("model/conditions/beyond_paper.py", "_transitive_margins(np.minimum, choices, n)", "choices.margins(n)", "property/strategies/mst"),
    "ranked pairs starts weakest": ("algorithms/ranked_pairs.py", "in _surest_first(P)", "in _surest_first(P)[::-1]", "property/literal/ranked-pairs"),
    "Kemeny breaks ties by label": ("algorithms/kemeny.py", "if found.unique:", "if True:", "property/literal/kemeny"),
    "margins are never equal": ("model/conditions/construction.py", "= self.maybe_equal(amounts)", "= amounts", "property/strategies/reach"),
    "the fit runs backwards": ("algorithms/bradley_terry.py", "fit(wins[connected])", "fit(wins[connected].mT)", "later/bradley-terry-is-borda"),
    "labels are not shuffled": ("strategies.py", "P[np.ix_(labels, labels)]", "P", "property/strategies/reach"),
}  # fmt: skip


# It runs in a process that has our libraries loaded, and nothing of ours.
RUN_ONE_CLAIM = """
import runpy, sys
sys.path.insert(0, folder)
tests = runpy.run_path(file).values()
(claim,) = [claim for test in tests for claim in getattr(test, "claims", ()) if claim.id == claim_id]
assert sys.modules["rankagg"].__file__.startswith(folder)
row, _ = claim.run()
assert row.verdict != row.expected, "the fault was not noticed"
"""


@pytest.fixture(scope="module")
def files():
    """The file of each claim."""
    return {claim.id: str(claim.file) for claim in claims_named().values()}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_turns_its_claim_red(name, files, tmp_path):
    file, original, fault, claim = FAULTS[name]
    shutil.copytree(suites_folder() / "rankagg", tmp_path / "rankagg")
    source = (path := tmp_path / "rankagg" / file).read_text(encoding="utf-8")
    assert source.count(original) == 1
    path.write_text(source.replace(original, fault), encoding="utf-8")

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["cvxpy", "hypothesis.extra.numpy", "networkx", "pytest", "scipy.stats"])
    with ProcessPoolExecutor(1, context) as process:
        names = {"folder": str(tmp_path), "file": files[claim], "claim_id": claim}
        process.submit(exec, RUN_ONE_CLAIM, names).result()
