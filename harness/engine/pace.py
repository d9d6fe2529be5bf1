"""The rate to keep under a limit that was measured, not announced."""

from collections import deque

from harness.engine.limits import Bucket

_CREEP_S = 15.0
_GUESS_DOUBLES_S = 6.0
_GUESS_HELD_S = 2.0
_HELD_S = 5.0
_SURPRISES = 3
_SURPRISES_AFTER_TRIAL = 10
_MAX_ROUNDS = 30


class Pace:
    """Starts just under what was measured and creeps up: fast while it is a guess, slowly once it has held."""

    def __init__(self, guess: float, proven: float) -> None:
        """In calls a second. The vendor is known to accept `proven`."""
        self.bucket = Bucket(guess)
        self.since = 0.0  # the end of the latest pause
        self._measured = deque([guess], maxlen=3)
        self._proven = proven
        self._guessed = True
        self._creep_s = _CREEP_S
        self._rounds = 0
        self._surprises_left = _SURPRISES_AFTER_TRIAL if proven else _SURPRISES

    @property
    def in_doubt(self) -> bool:
        """Whether refusals come by chance, or the pace has gone untested for so long that they might."""
        return self._surprises_left <= 0 or self._rounds >= _MAX_ROUNDS

    def at(self, now: float) -> Bucket:
        held_s = now - self.since
        # A guess is soon put to the test: it is far too low when the limit is on open calls.
        creep = (held_s / _GUESS_DOUBLES_S) ** 4 if self._guessed else 0.1 * (held_s / self._creep_s) ** 3
        per_second = max(self._measured) * (0.96 + creep)
        if abs(per_second / self.bucket.per_second - 1) > 0.01:
            owed, self.bucket = self.bucket.owed, Bucket(per_second)
            self.bucket.owed = owed
        return self.bucket

    def end_round(self, accepted: int, span_s: float, refused_at: float) -> None:
        """Learn from the calls that were accepted between two refusals."""
        kept, measured = self.bucket.per_second, accepted / span_s
        self._rounds += 1
        if kept < self._proven:  # a steady limit would not have refused, so slowing down is no cure
            self._surprises_left -= 1
            return
        self._proven = max(self._proven, max(accepted - 1, 0.5) / span_s)  # a count may be one too lucky
        if refused_at - self.since > (_GUESS_HELD_S if self._guessed else _HELD_S):
            self._guessed, self._creep_s = False, 2 * _CREEP_S  # near the limit, and each pause costs calls
            self._measured.append(max(measured, 0.9 * kept))
            return
        if not self._guessed:  # a window that gives no credit for a pause reads low
            measured = max(measured, 0.85 * kept)
        self._creep_s = _CREEP_S
        self._measured.clear()
        self._measured.append(measured)
