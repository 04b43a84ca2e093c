"""Does the ranker mean its answer the way that we read it?"""

from rankagg.auditing.cases import PLAIN, Case, btl_odds
from rankagg.auditing.convergence import scales
from rankagg.auditing.results import Outcome
from rankagg.auditing.session import Session
from rankagg.auditing.witnesses import example, on_fewest_games

CLEAR_WEIGHTS = ([3, 1, 27, 9], [9, 27, 1, 3], [2, 16, 1, 8, 4])
"""Far apart, so that any ranker orders them."""
CLEAR_GAMES = 1000
"""About the size of each case, where games are limited."""
REPEATS = 3
"""A random ranker does not list every case backwards this many times."""


def _clear_scale(session: Session, case: Case) -> int:
    if session.traits.unlimited:
        return scales(session, case)[-1]
    return max(1, CLEAR_GAMES // case.m)


def misread(session: Session) -> Outcome | None:
    """The failure, if the ranker of `session` lists plain cases backwards. It is reported, and never put right."""
    clear = [PLAIN, *(Case.of(btl_odds(weights), most_games=200) for weights in CLEAR_WEIGHTS)]
    for case in clear * REPEATS:
        scores = session.ask(case.wins(_clear_scale(session, case))).scores
        if not case.truth.recovered_by(-scores):
            return None

    wins = PLAIN.wins(_clear_scale(session, PLAIN))
    witness = example(PLAIN, wins, session.ask(wins))
    if witness.pair is None:
        return None
    detail = "it puts the worst item first: higher scores must be better, and wins[i, j] counts the wins of i over j"
    return on_fewest_games(session, PLAIN, Outcome("fails", detail, "reversed", witness))
