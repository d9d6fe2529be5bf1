"""Tells a provider that is down from calls that fail on their own, and spaces the probes while it is."""

from providers.types import Failure

BRIEF_PATIENCE_S = 40.0
_STREAK = {"unreachable": 1, "unavailable": 3, "retry": 8}
_FEW_CALLS = 32


class Outage:
    def __init__(self, patience_s: float, answered_before: bool) -> None:
        self.since: float | None = None
        self.cause = ""
        self.next_probe = 0.0
        self.give_up_at = 0.0
        self.successes = 0
        self._patience_s = patience_s
        self._answered_before = answered_before
        self._streak = 0

    def succeeded(self) -> None:
        self.successes += 1
        self._streak = 0
        self.since = None

    def failed(self, failure: Failure, now: float, *, in_flight: int, calls_left: int) -> None:
        """Note a failure that is not known to be its call's own."""
        self._streak += 1
        self.cause = failure.message
        if self.since is None:
            # Errors come back faster than answers, so a streak counts only once it outnumbers the open calls.
            if self._streak < max(_STREAK[failure.verdict], in_flight):
                return
            self.since = now
            self.probed(now)
        self.give_up_at = self.since + self._patience(failure, calls_left)

    def probed(self, now: float) -> None:
        if self.since is not None:
            self.next_probe = now + min(max((now - self.since) / 4, 0.5), 60.0)

    def _patience(self, failure: Failure, calls_left: int) -> float:
        """An address that has never answered is more likely mistyped than down, and a few calls may be at fault."""
        known = self._answered_before or self.successes > 0
        surely_down = failure.verdict == "unavailable" or (
            known and (failure.verdict == "unreachable" or calls_left > _FEW_CALLS)
        )
        return self._patience_s if surely_down else min(self._patience_s, BRIEF_PATIENCE_S)
