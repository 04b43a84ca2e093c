"""Things that go wrong outside Figure 1. A probe takes a `Session` and gives an `Outcome`.

Add one to `CHEAP`, `SAMPLED` or `LARGE`, and its name to `results.PROBES`.
"""

from collections.abc import Callable

from rankagg.auditing.probes import awkward, equals, forecasts, intervals, invariance, online, sides, size
from rankagg.auditing.results import Outcome
from rankagg.auditing.session import Session

Probe = Callable[[Session], Outcome]

# In the order in which they run. Those that take the fewest calls come first, for the sake of a slow ranker.
CHEAP: dict[str, Probe] = {
    "mutates-input": invariance.mutates_input,
    "two-items": awkward.two_items,
    "unbeaten": awkward.unbeaten,
    "winless": awkward.winless,
    "disconnected": awkward.disconnected,
    "probabilities": forecasts.probabilities,
    "sides": sides.sides,
    "draws": sides.draws,
    "equal-records": equals.equal_records,
    "updates": online.updates,
    "relabelling": invariance.relabelling,
    "row-order": invariance.row_order,
    "no-upsets": awkward.no_upsets,
}
SAMPLED: dict[str, Probe] = {
    "on-average": online.on_average,
    "calibration": forecasts.calibration,
    "intervals": intervals.intervals,
}
"""These take many calls, but only from a ranker that they apply to. They tell more about it than the cells do."""
LARGE: dict[str, Probe] = {
    "many-items": size.many_items,
    "large-counts": size.large_counts,
}
"""These give any ranker large inputs, so they wait for the cells."""

REFUSABLE = ("two-items", "unbeaten", "winless", "disconnected", "no-upsets")
"""The probes that a clear refusal or a warning passes."""
