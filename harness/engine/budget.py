"""The cap on a run's spend, shared by its lanes."""

from collections.abc import Callable

from harness.store.ledger import Accounts


class Budget:
    """A call goes out only if the cap would hold were it, and every open call, to cost its worst case."""

    def __init__(self, cap_usd: float | None, accounts: Accounts) -> None:
        self.cap_usd = cap_usd
        self._accounts = accounts
        self._reserved_usd = 0.0
        self._frozen_usd = 0.0
        self._holds = 0
        self._waiting: set[Callable[[], None]] = set()

    @property
    def room_usd(self) -> float:
        if self.cap_usd is None:
            return float("inf")
        taken = self._accounts.spent_usd + self._accounts.at_risk_usd + self._reserved_usd + self._frozen_usd
        return self.cap_usd - taken

    def hold(self, usd: float) -> None:
        if usd:
            self._reserved_usd += usd
            self._holds += 1

    def release(self, usd: float) -> None:
        """Call once the real cost is in the accounts."""
        if usd:
            self._holds -= 1
            self._reserved_usd = self._reserved_usd - usd if self._holds else 0.0
            while self._waiting:
                self._waiting.pop()()

    def freeze(self, usd: float) -> None:
        """A hold that this run will not see settled: it keeps its room, but nobody should wait for it."""
        self.release(usd)
        self._frozen_usd += usd

    def on_release(self, wake: Callable[[], None]) -> bool:
        """Have `wake` called when there may be more room. False if nothing is held, so there never will be."""
        self._waiting.add(wake)
        return self._holds > 0

    def exhausted(self, needed_usd: float) -> str:
        accounts = self._accounts
        at_risk = f", broken calls may have cost ${accounts.at_risk_usd:.4f}" if accounts.at_risk_usd else ""
        return (
            f"the budget of ${self.cap_usd:g} is reached: ${accounts.spent_usd:.4f} is spent{at_risk}, and the "
            f"next call could cost ${needed_usd:.4f}. Raise budget_usd, or lower max_output_tokens."
        )
