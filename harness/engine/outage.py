"""Tells a model that is down from calls that fail on their own, and says how long to wait for it."""

from providers.types import Failure

BRIEF_PATIENCE_S = 40.0
_DOUBTFUL_PATIENCE_S = 600.0
_STREAK = {"unreachable": 1, "unavailable": 3, "retry": 8, "slow_down": 8}
_FEW_CALLS = {"unreachable": 0, "unavailable": 3, "retry": 32, "slow_down": 0}
_PROBE_EVERY_S = (0.5, 60.0)


class Outage:
    """One model's. Calls are known by their numbers, which count up as a lane sends them."""

    def __init__(self) -> None:
        self.since: float | None = None
        self.cause = ""
        self.next_probe = 0.0
        self.give_up_at = 0.0
        self.has_answered = False
        self.last_answered = 0
        self.first_failed = 0  # of the present streak
        self._streak = 0

    def succeeded(self, number: int) -> None:
        self.has_answered = True
        if number > self.first_failed:  # a slow call from before the failures says nothing about now
            self.since, self._streak = None, 0
        if number > self.last_answered:
            self.last_answered = number

    def failed(self, number: int) -> None:
        """Note a failure that is not known to be its call's own."""
        if not self._streak:
            self.first_failed = number
        self._streak += 1

    def is_evident(self, failure: Failure, in_flight: int) -> bool:
        # Errors come back faster than answers, so a streak counts only once it outnumbers the open calls.
        return self.since is not None or self._streak >= max(_STREAK[failure.verdict], in_flight)

    def wait_out(self, failure: Failure, patience_s: float, now: float) -> None:
        if self.since is None:
            self.since, self.next_probe = now, now + _PROBE_EVERY_S[0]
        self.cause, self.give_up_at = failure.message, self.since + patience_s
        self.next_probe = max(self.next_probe, now + (failure.wait_s or 0))

    def probed(self, now: float, models_down: int) -> None:
        least, most = _PROBE_EVERY_S
        self.next_probe = now + min(max((now - (self.since or now)) / 4, least) * models_down, most)

    def patience_s(
        self,
        failure: Failure,
        most_s: float,
        *,
        provider_has_answered: bool,
        calls_left: int,
        failed_before: bool,
    ) -> float:
        """What has never answered is more likely mistyped than down, and a few calls may be at fault themselves."""
        many = calls_left > _FEW_CALLS[failure.verdict]
        if failure.verdict == "unreachable":
            sure, otherwise_s = provider_has_answered, BRIEF_PATIENCE_S
        elif failure.verdict == "retry":
            sure, otherwise_s = many and self.has_answered, BRIEF_PATIENCE_S
        else:  # the server itself says to come back later
            sure = many and (self.has_answered or not provider_has_answered)
            otherwise_s = BRIEF_PATIENCE_S if failed_before and not many else _DOUBTFUL_PATIENCE_S
        return most_s if sure else min(most_s, otherwise_s)
