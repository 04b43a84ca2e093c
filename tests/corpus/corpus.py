"""Broken rankers and correct ones, to measure the audit by.

The reported bugs are those that we found in public trackers, and that can show in undated games between two items.
Each is written anew from its report's description, around a small ranker of our own. So it shows the kind of fault, and
is not that project's code. Those that the audit misses stay in the list.
"""

from pathlib import Path
from typing import NamedTuple


def spec(name):
    """The name by which the audit loads the ranker "fits:colley" or "raters:Elo"."""
    file, _, attribute = name.partition(":")
    return f"{Path(__file__).with_name(file)}.py:{attribute}"


class Bug(NamedTuple):
    broken: str
    mended: str
    check: str | None
    """One that the broken ranker fails and the mended one passes. None for a bug that the audit misses."""
    report: str = ""
    """An issue or a pull request on GitHub."""


REPORTED = [
    Bug("raters:EloNeverFalls", "raters:Elo", "updates", "wdm0006/elote#2"),
    Bug("raters:GlickoMisplacedBracket", "raters:Glicko", "probabilities", "wdm0006/elote#3"),
    Bug("fits:wrong_fixed_point", "fits:minorised", "no-upsets", "wdm0006/elote#65"),
    Bug("raters:GlickoSquaresTwice", "raters:Glicko", "calibration", "wdm0006/elote#73"),
    Bug("raters:TrueSkillOneNoise", "raters:TrueSkill", "calibration", "wdm0006/elote#78"),
    Bug("raters:GlickoOneAfterTheOther", "raters:Glicko", "sides", "wdm0006/elote#83"),
    Bug("fits:colley_perturbed", "fits:colley", "equal-records", "wdm0006/elote#90"),
    Bug("raters:TrueSkillSubtractsDraws", "raters:TrueSkillWithMargin", "probabilities", "wdm0006/elote#105"),
    Bug("raters:TrueSkillInvertedMargin", "raters:TrueSkillWithMargin", "calibration", "wdm0006/elote#113"),
    Bug("fits:saturated_probabilities", "fits:with_probabilities", "calibration", "wdm0006/elote#128"),
    Bug("raters:TeamModelZeroIsMissing", "raters:TeamModel", "draws", "vivekjoshy/openskill.py#173"),
    Bug("raters:TrueSkillSquaresTwice", "raters:TrueSkill", None, "philihp/openskill.js#599"),
    Bug("raters:EloLoserGains", "raters:Elo", "updates", "BigDataRepublic/kickerscore#4"),
    Bug("raters:EloLossIsHalf", "raters:Elo", "updates", "radoneman/elo-rating-multiplayer#1"),
    Bug("raters:EloWinAndDrawSwapped", "raters:Elo", "updates", "FigBug/Multiplayer-ELO#6"),
    Bug("raters:EloExponentReversed", "raters:Elo", "calibration", "weegreenblobbie/rank_photos#6"),
    Bug("raters:EloRoundedDown", "raters:EloRounded", "sides", "tomek199/elo-rating-core#14"),
    Bug("raters:EloWrongBase", "raters:Elo", "calibration", "online-go/goratings#54"),
    Bug("fits:tie_goes_to_the_later_item", "fits:from_columns", "draws", "stanford-crfm/helm#2991"),
    Bug("fits:tie_is_no_win_for_x", "fits:from_columns", "draws", "OpenEuroLLM/JudgeArena#1"),
    Bug("fits:unmet_pairs_are_even", "fits:log_odds_fit", "btl/sparse", "bojieli/ai-agent-book#224"),
    Bug("fits:pivots_not_aligned", "fits:from_columns", "winless", "bojieli/ai-agent-book#312"),
    Bug("fits:only_ties_wipe_the_table", "fits:from_columns", "draws", "bojieli/ai-agent-book#358"),
    Bug("fits:repeats_count_as_independent", "fits:with_intervals", "intervals", "autogluon/tabarena#226"),
    Bug("fits:centred_on_infinity", "fits:centred_on_finite", "winless", "autogluon/tabarena#494"),
    Bug("fits:names_choose_the_estimator", "fits:bradley_terry", "no-upsets", "autogluon/tabarena#502"),
    Bug("fits:degenerate_rounds_kept", "fits:bootstrapped", None, "betagouv/ComparIA#470"),
]

UNSEEN = [
    Bug("unseen:EloTruncated", "raters:Elo", None, "iain/elo#9"),
    Bug("unseen:EloOnTrueSkillsScale", "raters:Elo", None, "McLeopold/PythonSkills#1"),
    Bug("unseen:EloDrawGoesByRating", "raters:Elo", None, "Blockrazor/blockrazor#144"),
    Bug("unseen:GlickoWithoutStepOne", "raters:Glicko", None, "atomflunder/skillratings#4"),
    Bug("unseen:Glicko2WrongBracket", "unseen:Glicko2InSteps", None, "RobKohr/glicko#5"),
    Bug("unseen:Glicko2MissingLogarithm", "unseen:Glicko2InSteps", None, "DenialAdams/glicko2#9"),
    Bug("unseen:Glicko2StrictComparison", "unseen:Glicko2InSteps", None, "online-go/goratings#40"),
    Bug("unseen:Glicko2WithGlickosStep", "raters:Glicko2", None, "sublee/glicko2#11"),
    Bug("unseen:TrueSkillShrinksByWAlone", "raters:TrueSkill", None, "jsboige/CoursIA#8720"),
    Bug("unseen:TrueSkillDividesByAnEmptyMessage", "raters:TrueSkill", None, "dougz/trueskill#1"),
    Bug("unseen:TrueSkillThrowsOnAFarUpset", "raters:TrueSkill", None, "scttcper/ts-trueskill#228"),
    Bug("unseen:ThurstoneMostellerKappaForMargin", "unseen:ThurstoneMosteller", None, "vivekjoshy/openskill.py#144"),
    Bug("unseen:pseudo_games_that_nobody_won", "unseen:smoothed", None, "openai/GABRIEL#73"),
    Bug("unseen:keener_favours_one_game", "unseen:keener", None, "wdm0006/elote#156"),
    Bug("unseen:ranked_robin_skips_the_margins", "unseen:ranked_robin", None, "Equal-Vote/bettervoting#1469"),
]
"""Collected after the checks were written, to measure them. No test holds the audit to these."""

PLANTED = [
    Bug("fits:unmet_pairs_are_lost", "fits:bradley_terry", "btl/sparse"),
    Bug("fits:first_side_counts_more", "fits:from_columns", "sides"),
    Bug("raters:EloDrawIsAWin", "raters:Elo", "draws"),
    Bug("raters:EloDrawIsAFlatGain", "raters:Elo", "draws"),
    Bug("raters:loser_pays_half", "raters:elo_on_pairs", "sides"),
    Bug("fits:items_in_a_byte", "fits:from_pairs", "many-items"),
    Bug("fits:counts_wins_past_twenty", "fits:bradley_terry", "many-items"),
    Bug("fits:last_rows_only", "fits:from_pairs", "large-counts"),
    Bug("fits:counts_in_16_bits", "fits:from_pairs", "large-counts"),
    Bug("fits:counts_in_32_bits", "fits:bradley_terry", "large-counts"),
    Bug("fits:numbers_break_ties", "fits:bradley_terry", "equal-records"),
    Bug("fits:nan_behind_a_warning", "fits:bradley_terry", "unbeaten"),
    Bug("fits:intervals_on_another_scale", "fits:with_intervals", "intervals"),
    Bug("fits:second_side_counts_half", "fits:from_columns", "sides"),
    Bug("fits:draw_is_a_win_for_both", "fits:from_columns", "draw-weight"),
    Bug("fits:needs_both_classes", "fits:from_columns", "one-sided"),
    Bug("fits:centred_on_an_idle_item", "fits:bradley_terry", "no-games"),
    Bug("fits:trips_on_a_cycle", "fits:ranked_pairs", "cycles"),
    Bug("raters:Glicko2RatingForDeviation", "raters:Glicko2", "shift"),
    Bug("raters:TrueSkillLosesTheTail", "raters:TrueSkill", "far-upset"),
]

CORRECT = [
    *("fits:heavy_prior", "fits:posterior_draw", "fits:fixed_seed_draw", "fits:places", "fits:anchored_strengths"),
    *("fits:tiny_jitter", "fits:refuses_all_that_is_odd", "fits:drops_draws", "fits:fits_a_side_advantage"),
    *("fits:half_intervals", "fits:Estimator", "fits:schulze", "fits:ranked_pairs", "fits:rao_kupper"),
    *("raters:EloWithShrinkingSteps", "raters:EloWithTiersAndAFloor", "raters:Glicko", "raters:Glicko2"),
    *("raters:TrueSkill", "raters:cautious_trueskill"),
]

SETTINGS = {
    "raters:Elo": [{"k": 1}, {"k": 10, "start": 0.0}, {"k": 32}, {"k": 64}, {"k": 128}],
    "raters:EloRounded": [{"k": 16}, {"k": 40}],
    "raters:elo_on_pairs": [{"k": 4}, {"k": 64}],
    "raters:Glicko2": [{"tau": 0.2}, {"tau": 1.2, "vol": 0.1}, {"rd": 100.0, "vol": 0.03}],
    "raters:TrueSkill": [{"tau": 0}, {"beta": 1, "tau": 0.3}, {"sigma": 2, "beta": 10}],
    "fits:bradley_terry": [{"ridge": 1e-4}, {"ridge": 1}, {"ridge": 30}],
    "fits:Estimator": [{"ridge": 0.01}, {"ridge": 10}],
}
"""Correct rankers at other sensible settings."""
