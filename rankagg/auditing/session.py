"""Calls to the ranker, with the random stream and the time limit of the step that makes them."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np

from rankagg.auditing.clock import Clock, CutShort
from rankagg.auditing.isolation import Isolated
from rankagg.auditing.worker import Answer, Request
from rankagg.model.types import Floats
from rankagg.targets.target import Target

MOST_GAMES = 10**13
"""The largest input. Any sensible prior has faded by then, and floats still hold every count exactly."""

STEP_SHARE = 0.5
"""A step, such as a probe or one case of a cell, is stopped once it has used this share of the time that was left."""

CALL_MARGIN = 20
GAME_MARGIN = 500
"""A call is not hung until it takes this many times as long as plain data do, by the call and by the game.

The second is wide because an iteration over the games may need hundreds of times the rounds on a lopsided case.
"""

FIRST_CALL_MARGIN = 2
"""The first call of a process may import or compile, so it gets this many timeouts."""

_ROW_SEEDS = 1000  # enough for variety, and short to read in a pasted test
_OUT_OF_TIME = "the time ran out: raise the budget"


@dataclass
class Traits:
    """What calibration learns from the ranker's convention and answers. These decide the work of the checks."""

    gives_scores: bool = False
    """It answered the smallest plain input."""
    pays_per_game: bool = False
    """Its cost grows with the number of games, as it must if it takes one row for each."""
    most_games: int = MOST_GAMES
    """The largest input that it is given."""
    continuous: bool = False
    """Its scores move with each game, unlike ranks."""
    order_free: bool = False
    """It takes rows, but gives the same scores in any order."""

    @property
    def unlimited(self) -> bool:
        """Whether it can be given any number of games, so that its limit can be read off directly."""
        return self.most_games == MOST_GAMES


@dataclass
class Pace:
    """The ranker's processor time on plain data. It only tells a slow call from a hung one."""

    per_call: float = 0
    per_game: float = 0

    def excuse(self, games: float) -> float:
        """The seconds that slowness alone could explain in a call on this many `games`."""
        return CALL_MARGIN * self.per_call + GAME_MARGIN * self.per_game * games


class Session:
    """One audit's line to the ranker."""

    def __init__(self, ranker: Isolated, target: Target, budget: float, timeout: float, seed: int) -> None:
        self.ranker = ranker
        self.target = target
        self.convention = ranker.convention
        """Calibration may replace it with one that weights the rows."""
        self.clock = Clock(budget)
        self.timeout = timeout
        self.seed = seed
        self.rng = self.stream("")
        self.traits = Traits()
        self.pace = Pace()
        self.games_given = 0.0
        self.notes: list[str] = []

    def stream(self, name: str) -> np.random.Generator:
        """Random numbers that depend on the seed and on `name` alone."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def begin(self, step: str, share: float = STEP_SHARE) -> None:
        """Start a step with a `share` of the time left. Its name, `step`, fixes its stream, whatever ran before."""
        self.rng = self.stream(step)
        self.clock.allot(share)

    def ask(self, wins: Floats, row_order: int | str | None = None, *, watch_input: bool = False) -> Answer:
        """Call the ranker on `wins`. Raises `CutShort` if time or memory runs out.

        `row_order` is as in `Request`, and random by default. `watch_input` fills the answer's `mutated`.
        """
        answer = self._call(wins, row_order, watch_input, math.inf)
        if answer.trouble == "too-large":
            raise CutShort(f"it ran out of memory on {wins.sum():.3g} games")
        return answer

    def strain(self, wins: Floats, cpu_seconds: float) -> Answer:
        """Call the ranker on `wins` that may be too much for it. Past `cpu_seconds`, the trouble is "too-large"."""
        return self._call(wins, None, False, cpu_seconds)

    def _call(self, wins: Floats, row_order: int | str | None, watch_input: bool, cpu_seconds: float) -> Answer:
        if row_order is None:
            row_order = int(self.rng.integers(1, _ROW_SEEDS))
        global_seed = int(self.rng.integers(2**32))
        games = float(wins.sum())
        timeout = self.timeout if self.ranker.warm else FIRST_CALL_MARGIN * self.timeout
        hung_after = max(timeout, self.pace.excuse(games))
        seconds = min(hung_after, self.clock.left_for_step())
        if seconds == 0:
            raise CutShort(_OUT_OF_TIME)

        request = Request(self.convention, wins, row_order, global_seed, seconds, cpu_seconds, watch_input)
        answer = self.ranker.ask(request)
        self.games_given += games
        if answer.trouble != "hung":
            return answer
        if seconds < hung_after:
            raise CutShort(_OUT_OF_TIME)
        return replace(answer, detail=f"no answer in {timeout:g} s")
