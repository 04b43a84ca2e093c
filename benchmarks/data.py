"""`rank`, `diagnose` and `consensus` on real and large files, beside evalica."""

import json
import tempfile
from pathlib import Path

import evalica
import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Row, process, real_data, show, timed
from rankagg.leaderboard.board import rank


def arena_votes(rng):
    """The Chatbot Arena's counts as one row a vote, shuffled, in the columns that evalica's command needs."""
    counts = json.loads((real_data() / "chatbot-arena-counts" / "chatbotarena_20240814.json").read_text())
    names, pairs, results = pl.Series(counts["models"]), np.array(counts["X"]), np.array(counts["Y"])
    pair, outcome = np.divmod(rng.permutation(np.repeat(np.arange(results.size), results.ravel())), 4)
    winner = pl.Series(["left", "right", "tie", "tie"]).gather(outcome)
    return pl.DataFrame({"left": names.gather(pairs[pair, 0]), "right": names.gather(pairs[pair, 1]), "winner": winner})


def as_exported(votes, rng):
    """The `votes` with what arenas export beside them. One language in three needs quotation marks."""
    m = len(votes)
    return votes.select(
        question_id=pl.Series([rng.bytes(16).hex() for _ in range(m)]),
        left="left",
        right="right",
        winner="winner",
        judge="arena_user_" + pl.Series(rng.integers(300_000, size=m)).cast(str),
        tstamp=pl.Series(1.7e9 + np.sort(rng.random(m)) * 3e7).round(4),
        language=pl.Series(["English", "German", "Chinese, Simplified"]).gather(rng.integers(3, size=m)),
    )


def random_votes(n, m, rng):
    theta, left = rng.normal(size=n), rng.integers(n, size=m)
    right = (left + rng.integers(1, n, size=m)) % n
    winner = pl.Series(["right", "left"]).gather((rng.logistic(size=m) < theta[left] - theta[right]).astype(int))
    names = pl.Series([f"item {k}" for k in range(n)])
    return pl.DataFrame({"left": names.gather(left), "right": names.gather(right), "winner": winner})


def ours(path, command="rank", flags=(), **options):
    output = "csv" if command == "rank" else "json"
    return process("-m", "rankagg", command, path, *flags, "--format", output, **options)


def theirs(path, **options):
    return process("-m", "evalica", "-i", path, "pairwise", "bradley-terry", **options)


PANDAS_WITH_EVALICA = """
import sys, evalica, pandas
votes = pandas.read_json(sys.argv[1], lines=True)
sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
print(evalica.bradley_terry(votes["left"], votes["right"], votes["winner"].map(sides)).scores.to_csv())
"""
"""evalica's command reads only CSV."""


def ratings(models, tasks, rng):
    """Scores out of 100, on which the tasks mostly agree, as those of a public leaderboard do."""
    scores = 60 + 10 * rng.normal(size=(models, 1)) + 5 * rng.normal(size=(models, tasks))
    columns = {f"task {k}": scores[:, k].round(1) for k in range(tasks)}
    return pl.DataFrame({"model": [f"model {k}" for k in range(models)], **columns, "average": scores.mean(1).round(1)})


def bootstrap(llmfao):
    frame = pd.read_csv(llmfao)
    sides = {"left": evalica.Winner.X, "right": evalica.Winner.Y, "tie": evalica.Winner.Draw}
    votes = frame["left"], frame["right"], frame["winner"].map(sides)
    options = {"n_resamples": 200, "bootstrap_method": "percentile", "random_state": 0}
    peer = timed(lambda: evalica.bootstrap(evalica.bradley_terry, *votes, **options), memory=False)
    cost = timed(lambda: rank(frame, bootstrap=200), memory=False)
    return Row("200 resamples of llmfao.csv, from a frame", cost, "evalica.bootstrap", peer)


def rows():
    rng, llmfao = np.random.default_rng(0), real_data() / "llmfao" / "llmfao.csv"
    yield bootstrap(llmfao)
    yield Row("llmfao.csv, file to ranking", ours(llmfao), "evalica", theirs(llmfao), note="mostly start-up")
    with tempfile.TemporaryDirectory() as folder:
        path, votes = Path(folder, "votes.csv"), as_exported(arena_votes(rng), rng)
        votes.write_csv(path)
        once, peer = ours(path, flags=("--cluster", "")), theirs(path)
        memory = f"{once.megabytes / peer.megabytes:.0%} of its memory"
        yield Row(f"{len(votes):,} Chatbot Arena votes as exported, `--cluster ''`", once, "evalica", peer, memory)
        yield Row("the same file with the defaults, which cluster on the judge", ours(path), "evalica", peer)
        yield Row("the same file, `diagnose`", ours(path, "diagnose", repeat=1))

        shares = rng.pareto(1.3, 700_000) + 0.2
        judges = pl.Series(rng.choice(len(shares), len(votes), p=shares / shares.sum()))
        votes.with_columns(judge="arena_user_" + judges.cast(str)).write_csv(path)
        yield Row(
            "the defaults, if a few judges cast thousands of votes and most cast one",
            ours(path),
            "evalica",
            theirs(path),
        )

        votes.write_ndjson(lines := path.with_suffix(".jsonl"))
        cost, peer = ours(lines, flags=("--cluster", "")), process("-c", PANDAS_WITH_EVALICA, lines, repeat=1)
        yield Row("the same votes as JSON Lines, `--cluster ''`", cost, "pandas with evalica", peer)

        pl.concat([votes] * 10).write_csv(path)
        tenfold = ours(path, flags=("--cluster", ""), repeat=1)
        growth = f"{tenfold.seconds / once.seconds:.1f} times the time"
        yield Row("ten times those rows", tenfold, note=growth)

        random_votes(10_000, 1_000_000, rng).write_csv(path)
        yield Row("10,000 items, 1,000,000 votes", ours(path), note="one 10,000 by 10,000 matrix takes 800 MB")
        random_votes(2000, 200_000, rng).write_csv(path)
        yield Row(
            "2,000 items, 200,000 votes",
            ours(path),
            "evalica",
            theirs(path, repeat=1),
            "ours adds errors and rank ranges",
        )

        path.write_text("\n".join(",".join(f"item {k}" for k in rng.permutation(5000)) for _ in range(3)))
        long_rankings = ours(path, flags=("--rankings",), repeat=1)
        yield Row("three rankings of 5,000 items", long_rankings, note="12.5 million pairs")

        ratings(100, 15, rng).write_csv(path)
        for command in ("consensus", "rank"):
            yield Row(f"100 models by 15 tasks, `{command} --ratings rows`", ours(path, command, ("--ratings", "rows")))


if __name__ == "__main__":
    show(rows())
