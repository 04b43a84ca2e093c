"""Online raters: sound ones, and subclasses that each have one bug. `corpus.py` names the report behind each."""

import math


def cdf(x):
    return math.erfc(-x / math.sqrt(2)) / 2


def pdf(x):
    return math.exp(-x * x / 2) / math.sqrt(2 * math.pi)


class Elo:
    """In the style of elote's competitors."""

    WIN, DRAW, LOSS = 1, 0.5, 0

    def __init__(self, k=24, start=1500.0):
        self.K = k
        self.rating = start

    def expected_score(self, other):
        return 1 / (1 + 10 ** ((other.rating - self.rating) / 400))

    def step(self, other, points):
        return self.K * (points - self.expected_score(other))

    def play(self, other, points, other_points):
        own = self.step(other, points)
        theirs = other.step(self, other_points)
        self.rating += own
        other.rating += theirs

    def beat(self, other):
        self.play(other, self.WIN, self.LOSS)

    def tied(self, other):
        self.play(other, self.DRAW, self.DRAW)


class EloNeverFalls(Elo):
    def step(self, other, points):
        return max(super().step(other, points), 0)


class EloLoserGains(Elo):
    def step(self, other, points):
        return abs(super().step(other, points))


class EloLossIsHalf(Elo):
    LOSS = 0.5


class EloWinAndDrawSwapped(Elo):
    WIN, DRAW = 0.5, 1


class EloDrawIsAFlatGain(Elo):
    def tied(self, other):
        self.rating += 2
        other.rating += 2


class EloExponentReversed(Elo):
    def expected_score(self, other):
        return 0.5 + 0.5 * math.tanh(math.log(10) * (other.rating - self.rating) / 800)


class EloRounded(Elo):
    def step(self, other, points):
        return round(super().step(other, points))


class EloRoundedDown(Elo):
    def step(self, other, points):
        return math.floor(super().step(other, points))


class EloWrongBase(Elo):
    """It updates in base e, and predicts in base 10."""

    def step(self, other, points):
        return self.K * (points - 1 / (1 + math.exp((other.rating - self.rating) / 400)))


class EloWithShrinkingSteps(Elo):
    def __init__(self):
        self.rating = 0.0
        self.games = 0

    def step(self, other, points):
        self.games += 1
        return (10 + 300 / (5 + self.games)) * (points - self.expected_score(other))


class Glicko(Elo):
    Q = math.log(10) / 400
    DRIFT = 3

    def __init__(self):
        self.rating = 1500.0
        self.rd = 350.0

    def g(self, rd):
        return 1 / math.sqrt(1 + 3 * (self.Q * rd / math.pi) ** 2)

    def expected_score(self, other):
        return 1 / (1 + 10 ** (self.g(other.rd) * (other.rating - self.rating) / 400))

    def updated(self, other, points):
        g = self.g(other.rd)
        expected = Glicko.expected_score(self, other)
        variance = 1 / (1 / (self.rd**2 + self.DRIFT**2) + (self.Q * g) ** 2 * expected * (1 - expected))
        return self.rating + self.Q * variance * g * (points - expected), math.sqrt(variance)

    def play(self, other, points, other_points):
        own = self.updated(other, points)
        other.rating, other.rd = other.updated(self, other_points)
        self.rating, self.rd = own


class GlickoMisplacedBracket(Glicko):
    def expected_score(self, other):
        return 1 / (1 + 10 ** -self.g(math.hypot(self.rd, other.rd) * (self.rating - other.rating) / 400))


class GlickoSquaresTwice(Glicko):
    def g(self, rd):
        return super().g(rd**2)


class GlickoOneAfterTheOther(Glicko):
    def play(self, other, points, other_points):
        self.rating, self.rd = self.updated(other, points)
        other.rating, other.rd = other.updated(self, other_points)


class Glicko2:
    """As in Glickman's "Example of the Glicko-2 system", in the style of the package glicko2."""

    SCALE = 173.7178

    def __init__(self, rd=350.0, vol=0.06, tau=0.5):
        self.rating = 1500.0
        self.rd = rd
        self.vol = vol
        self.tau = tau

    def new_volatility(self, phi, v, delta):
        a = math.log(self.vol**2)

        def f(x):
            total = phi**2 + v + math.exp(x)
            return math.exp(x) * (delta**2 - total) / (2 * total**2) - (x - a) / self.tau**2

        low = a
        high = math.log(delta**2 - phi**2 - v) if delta**2 > phi**2 + v else a - self.tau
        while high < a and f(high) < 0:
            high -= self.tau
        at_low, at_high = f(low), f(high)
        while abs(high - low) > 1e-6:
            new = low + (low - high) * at_low / (at_high - at_low)
            low, at_low = (high, at_high) if f(new) * at_high <= 0 else (low, at_low / 2)
            high, at_high = new, f(new)
        return math.exp(low / 2)

    def update_player(self, ratings, rds, points):
        g = 1 / math.sqrt(1 + 3 * (rds[0] / self.SCALE / math.pi) ** 2)
        expected = 1 / (1 + math.exp(g * (ratings[0] - self.rating) / self.SCALE))
        v = 1 / (g**2 * expected * (1 - expected))
        phi = self.rd / self.SCALE
        self.vol = self.new_volatility(phi, v, v * g * (points[0] - expected))
        variance = 1 / (1 / (phi**2 + self.vol**2) + 1 / v)
        self.rating += self.SCALE * variance * g * (points[0] - expected)
        self.rd = self.SCALE * math.sqrt(variance)


class Glicko2RatingForDeviation(Glicko2):
    def new_volatility(self, phi, v, delta):
        return super().new_volatility((self.rating - 1500) / self.SCALE, v, delta)


class EloWithTiersAndAFloor(Elo):
    def step(self, other, points):
        step = (40 if self.rating < 2100 else 20) * (points - self.expected_score(other))
        return max(step, 1490 - self.rating)


class TrueSkill:
    """For two players, and with no draws."""

    def __init__(self, sigma=25 / 3, beta=25 / 6, tau=25 / 300):
        self.mu = 25.0
        self.variance = sigma**2
        self.BETA = beta
        self.TAU = tau

    @property
    def sigma(self):
        return math.sqrt(self.variance)

    def surprise(self, lead):
        return pdf(lead) / cdf(lead)

    def spread(self, other):
        return math.sqrt(2 * self.BETA**2 + self.variance + other.variance)

    def expected_score(self, other):
        return cdf((self.mu - other.mu) / self.spread(other))

    def beat(self, other):
        spread = self.spread(other)
        lead = (self.mu - other.mu) / spread
        surprise = self.surprise(lead)
        for player, sign in ((self, 1), (other, -1)):
            player.mu += sign * player.variance / spread * surprise
            player.variance *= 1 - player.variance / spread**2 * surprise * (surprise + lead)
            player.variance += self.TAU**2


class TrueSkillLosesTheTail(TrueSkill):
    def surprise(self, lead):
        return pdf(lead) / ((1 + math.erf(lead / math.sqrt(2))) / 2)


class TrueSkillOneNoise(TrueSkill):
    def expected_score(self, other):
        return cdf((self.mu - other.mu) / math.sqrt(self.BETA**2 + self.variance + other.variance))


class TrueSkillSquaresTwice(TrueSkill):
    def expected_score(self, other):
        return cdf((self.mu - other.mu) / math.sqrt(2 * self.BETA**2 + self.variance**2 + other.variance**2))


class TrueSkillWithMargin(TrueSkill):
    """Its expected score is the chance of a win, plus half that of a draw."""

    MARGIN = 0.74  # for a tenth of the games drawn

    def chances(self, other):
        win, not_loss = (cdf((self.mu - other.mu + sign * self.MARGIN) / self.spread(other)) for sign in (-1, 1))
        return win, not_loss - win

    def expected_score(self, other):
        win, draw = self.chances(other)
        return win + draw / 2


class TrueSkillSubtractsDraws(TrueSkillWithMargin):
    def expected_score(self, other):
        return TrueSkill.expected_score(self, other) - self.chances(other)[1] / 2


class TrueSkillInvertedMargin(TrueSkillWithMargin):
    MARGIN = 5.34


class TeamModel:
    """In the style of openskill's models."""

    def rating(self):
        return Elo()

    def places(self, ranks):
        return ranks

    def rate(self, teams, ranks=(0, 1)):
        [first], [second] = teams
        one, other = self.places(ranks)
        points = 0.5 if one == other else float(one < other)
        first.play(second, points, 1 - points)
        return teams


class TeamModelZeroIsMissing(TeamModel):
    def places(self, ranks):
        return [rank or index for index, rank in enumerate(ranks)] if not any(ranks) else ranks


class EloDrawIsAWin(Elo):
    DRAW = 1


def elo_on_pairs(n, pairs, k=24, loser_share=1):
    players = [Elo(k) for _ in range(n)]
    for winner, loser in pairs:
        step = players[winner].step(players[loser], 1)
        players[winner].rating += step
        players[loser].rating -= loser_share * step
    return players


def elo_on_columns(xs, ys, winners, home=0, away_step=1):
    ratings = [0.0] * (max(xs + ys) + 1)
    for x, y, winner in zip(xs, ys, winners):
        expected = 1 / (1 + 10 ** ((ratings[y] - ratings[x] - home) / 400))
        step = 24 * ((0.5, 1, 0)[winner] - expected) * (away_step if winner == 2 else 1)
        ratings[x] += step
        ratings[y] -= step
    return ratings


def loser_pays_half(n, pairs):
    return elo_on_pairs(n, pairs, loser_share=0.5)


def cautious_trueskill(n, pairs):
    players = [TrueSkill() for _ in range(n)]
    for winner, loser in pairs:
        players[winner].beat(players[loser])
    return [player.mu - 3 * math.sqrt(player.variance) for player in players]
