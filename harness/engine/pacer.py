"""Pauses a lane when it is throttled, and finds the pace of a vendor that announces no limit."""

from collections import deque

from harness.engine.limits import Bucket
from harness.engine.pace import Pace

_MIN_PAUSE_S = 0.1
_MAX_BLIND_PAUSE_S = 16.0
_SCOUT_LEAD_S = 0.5
# A limit refuses nearly all of a burst's last calls. Fewer is chance or a near miss, which a pause cures.
_LAST_CALLS = 8
_DENSE = 7
_TRIAL_S = 1.0
_TRIAL_GROWTH = 1.4


class Pacer:
    """Works in rounds: calls go out until one is throttled, the lane pauses, and the round is judged.

    A limit's bucket is empty at the start of each pause, so the calls accepted between two of them, over the
    time between them, measure it. Refusals by chance would drive such a measure down without end, so a pace in
    doubt is put on trial: a burst each second, doubling until most is refused and no more gets through.
    """

    def __init__(self) -> None:
        self.paused_until = 0.0
        self.sent = 0
        self._pace: Pace | None = None
        self._trial_calls = 0  # the size of the next burst, while on trial
        self._trial_accepted = 0.0  # of the last one
        self._sent_at: deque[float] = deque(maxlen=20_000)
        self._throttled: set[int] = set()
        self._paused_at: float | None = None
        self._round_start = 0.0
        self._sent_before_round = 0
        self._blind_pause_s = 1.0
        self._shut = False  # a whole round was refused, so one call scouts ahead of the next

    def send(self, now: float) -> int:
        """Count a call, and return its number."""
        self.sent += 1
        self._sent_at.append(now)
        in_round = self.sent - self._sent_before_round
        if self._shut and in_round == 1:
            self.pause(_SCOUT_LEAD_S, now)
        if in_round == self._trial_calls:
            self._end_round(_TRIAL_S, now)
        if self._pace:
            self._pace.bucket.charge(1)
        return self.sent

    def throttled(self, number: int, wait_s: float | None, now: float) -> None:
        self._throttled.add(number)
        nothing_through = number == self._sent_before_round + 1
        if self._pace and not nothing_through:
            self._pace.bucket.charge(-1)  # the pace is that of accepted calls
        if wait_s is None:
            wait_s = self._blind_pause_s if nothing_through else 1.0
        self._end_round(wait_s, now)

    def pause(self, seconds: float, now: float) -> None:
        self.paused_until = max(self.paused_until, now + max(seconds, _MIN_PAUSE_S))

    def forget(self) -> None:
        """Drop the pace, and the throttles not yet judged."""
        self._pace, self._trial_calls, self._paused_at = None, 0, None
        self._throttled.clear()

    def current(self, now: float) -> Bucket | None:
        """The pace to keep, if any. Call before sending, once any pause is over."""
        if self._paused_at is not None:
            self._judge_round(self._paused_at, now)
        return self._pace.at(now) if self._pace else None

    def _end_round(self, pause_s: float, now: float) -> None:
        if self._paused_at is None:
            self._paused_at = now
        self.pause(pause_s, now)

    def _judge_round(self, paused_at: float, now: float) -> None:
        refused = sum(number > self._sent_before_round for number in self._throttled)
        accepted = self.sent - self._sent_before_round - refused
        self._shut = not accepted and (self._shut or refused > 1)
        self._blind_pause_s = 1.0 if accepted else min(self._blind_pause_s * 2, _MAX_BLIND_PAUSE_S)
        if accepted:
            self._learn(accepted, refused, paused_at, now)
            self._round_start = paused_at
        if self._pace:
            self._pace.since = now
        self._sent_before_round, self._paused_at = self.sent, None
        self._throttled.clear()

    def _learn(self, accepted: int, refused: int, paused_at: float, now: float) -> None:
        if pace := self._pace:
            pace.end_round(accepted, max(paused_at - self._round_start, _MIN_PAUSE_S), paused_at)
            if pace.in_doubt:
                self._pace, self._trial_accepted = None, max(pace.bucket.per_second * _TRIAL_S, 1)
                self._trial_calls = round(2 * self._trial_accepted) + _LAST_CALLS
            return
        # A burst that the lane cannot fill holds nothing back, and so ends the trial.
        filled = 0 < self._trial_calls <= accepted + refused
        if filled:
            limited = accepted < min(refused, _TRIAL_GROWTH * self._trial_accepted)
        else:
            limited = sum(number > self.sent - _LAST_CALLS for number in self._throttled) >= _DENSE
        if limited:
            self._pace = self._first_pace(accepted, refused, paused_at, now)
        self._trial_calls = 2 * self._trial_calls if filled and not limited else 0
        self._trial_accepted = accepted

    def _first_pace(self, accepted: int, refused: int, paused_at: float, now: float) -> Pace:
        """What was accepted in as long a time as the vendor then made us wait."""
        window = max(now - paused_at, 1.0)
        if self._trial_calls:
            return Pace(accepted / window, proven=(accepted - 1) / window)
        recent = sum(at > paused_at - window for at in self._sent_at) - refused
        return Pace(max(recent, 1) / window, proven=0.0)
