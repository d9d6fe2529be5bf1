"""Pauses a lane when it is throttled, and finds the pace of a vendor that announces no limit."""

from collections import deque

from harness.engine.limits import Bucket

_MIN_PAUSE_S = 0.1
_MAX_BLIND_PAUSE_S = 16.0
_SCOUT_LEAD_S = 0.5
# A limit refuses nearly all of a burst's last calls. Fewer is chance or a near miss, which a pause cures.
_LAST_CALLS = 8
_DENSE = 7
_CREEP_S = 15.0
_GUESS_DOUBLES_S = 6.0
_GUESS_HELD_S = 2.0
_HELD_S = 5.0
_FUTILE_ROUNDS = 5


class Pacer:
    """Works in rounds: calls go out until one is throttled, the lane pauses, and the round is judged.

    The vendor's bucket is empty at the start of each pause, so the calls accepted between two of them,
    over the time between them, measure its limit. The pace starts just under that and creeps up: fast
    while it is a guess, and slowly once a pace has held for a while.
    """

    def __init__(self) -> None:
        self.paused_until = 0.0
        self.bucket: Bucket | None = None
        self.sent = 0
        self._sent_at: deque[float] = deque(maxlen=20_000)
        self._throttled: set[int] = set()
        self._paused_at = 0.0
        self._round_start: float | None = None
        self._sent_before_round = 0
        self._blind_pause_s = 1.0
        self._measured: deque[float] = deque(maxlen=3)
        self._paced_at = 0.0
        self._short_rounds = 0
        self._creep_s = _CREEP_S
        self._guessed = True
        self._shut = False  # a whole round was refused, so one call scouts ahead of the next

    def send(self, now: float) -> int:
        """Count a call, and return its number."""
        self.sent += 1
        self._sent_at.append(now)
        if self._shut and self.sent == self._sent_before_round + 1:
            self.pause(_SCOUT_LEAD_S, now)
        if self.bucket:
            self.bucket.charge(1)
        return self.sent

    def throttled(self, number: int, wait_s: float | None, now: float) -> None:
        if not self._throttled:
            self._paused_at = now
        self._throttled.add(number)
        if wait_s is None:  # a long pause suits only a vendor that is still letting nothing through
            wait_s = self._blind_pause_s if number == self._sent_before_round + 1 else 1.0
        self.pause(wait_s, now)

    def pause(self, seconds: float, now: float) -> None:
        self.paused_until = max(self.paused_until, now + max(seconds, _MIN_PAUSE_S))

    def forget(self) -> None:
        """Drop the pace, and the throttles not yet judged."""
        self.bucket = None
        self._throttled.clear()

    def current(self, now: float) -> Bucket | None:
        """The pace to keep, if any. Call before sending, once any pause is over."""
        if self._throttled:
            self._judge_round(now)
        if self.bucket:
            held_s = now - self._paced_at
            # A guess is soon put to the test: it is far too low when the limit is on open calls.
            creep = (held_s / _GUESS_DOUBLES_S) ** 4 if self._guessed else 0.1 * (held_s / self._creep_s) ** 2
            pace = max(self._measured) * (0.96 + creep)
            if abs(pace / self.bucket.per_second - 1) > 0.01:
                owed, self.bucket = self.bucket.owed, Bucket(pace)
                self.bucket.owed = owed
        return self.bucket

    def _judge_round(self, now: float) -> None:
        refused = sum(number > self._sent_before_round for number in self._throttled)
        accepted = self.sent - self._sent_before_round - refused
        dense = sum(number > self.sent - _LAST_CALLS for number in self._throttled) >= _DENSE
        self._shut = not accepted and (self._shut or refused > 1)
        self._blind_pause_s = 1.0 if accepted else min(self._blind_pause_s * 2, _MAX_BLIND_PAUSE_S)
        if accepted and self.bucket and self._round_start is not None:
            self._adjust(self.bucket, accepted / max(self._paused_at - self._round_start, _MIN_PAUSE_S))
        elif accepted and dense:
            # A first guess: what was accepted in as long a time as the vendor then made us wait.
            window = max(now - self._paused_at, 1.0)
            recent = sum(at > self._paused_at - window for at in self._sent_at) - refused
            self._measured.clear()
            self._measured.append(max(recent, 1) / window)
            self._short_rounds, self._guessed = 0, True
            self.bucket = Bucket(self._measured[0])
        elif not accepted and self._round_start is not None:
            self._paused_at = self._round_start  # nothing got through, so the same round goes on
        self._round_start, self._sent_before_round, self._paced_at = self._paused_at, self.sent, now
        self._throttled.clear()

    def _adjust(self, bucket: Bucket, measured: float) -> None:
        if self._paused_at - self._paced_at > (_GUESS_HELD_S if self._guessed else _HELD_S):
            self._guessed = False
            self._short_rounds, self._creep_s = 0, 2 * _CREEP_S  # near the limit, and each pause costs calls
            self._measured.append(max(measured, 0.9 * bucket.per_second))
            return
        if not (self._short_rounds or self._guessed):  # a window that gives no credit for a pause reads low
            measured = max(measured, 0.85 * bucket.per_second)
        self._short_rounds, self._creep_s = self._short_rounds + 1, _CREEP_S
        self._measured.clear()
        self._measured.append(measured)
        if self._short_rounds >= _FUTILE_ROUNDS:  # slowing down does not help, so the pace is not the cause
            self.bucket = None
