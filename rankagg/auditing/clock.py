"""The budget of an audit. It stops work, and never chooses it."""

import time


class CutShort(Exception):
    """A check could not finish on this machine. The message says why, as a clause."""


class Clock:
    """Wall-clock time, of which each step gets a share, so that no one step can use up the budget."""

    def __init__(self, budget: float) -> None:
        self._end = time.monotonic() + budget
        self._step_end = self._end

    def left(self) -> float:
        """The seconds left for the whole audit."""
        return max(self._end - time.monotonic(), 0)

    def allot(self, share: float) -> None:
        """Give the next step this `share` of the time that is left."""
        self._step_end = time.monotonic() + share * self.left()

    def left_for_step(self) -> float:
        return max(self._step_end - time.monotonic(), 0)
