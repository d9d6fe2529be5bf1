"""A run's state at one moment: what observers are given, and what `status` reads back."""

from msgspec import Struct


class ArmProgress(Struct, kw_only=True):
    label: str
    model: str
    total: int
    ok: int
    declined: int
    truncated: int
    unreadable: int
    rejected: int  # prompts that the vendor will never take
    failed: int  # a resume asks these again
    spent_usd: float
    in_flight: int = 0
    retries: int = 0
    per_second: float = 0.0

    @property
    def invalid(self) -> int:
        return self.declined + self.truncated + self.unreadable

    @property
    def done(self) -> int:
        return self.ok + self.invalid + self.rejected


class LaneProgress(Struct):
    provider: str
    waiting: str | None = None
    oldest_call_s: float | None = None


class Progress(Struct, kw_only=True):
    """`problems` say why work was left undone and what to do; `notes` are worth knowing but stop nothing."""

    arms: list[ArmProgress]
    spent_usd: float
    budget_usd: float | None
    unpriced: int  # answers whose cost is not known, and is not in `spent_usd`
    lanes: list[LaneProgress] = []
    problems: list[str] = []
    notes: list[str] = []
    running: bool = False
    interrupted: bool = False
    elapsed_s: float = 0.0

    @property
    def total(self) -> int:
        return sum(arm.total for arm in self.arms)

    @property
    def done(self) -> int:
        return sum(arm.done for arm in self.arms)

    @property
    def finished(self) -> bool:
        return self.done == self.total and not self.problems

    @property
    def projected_usd(self) -> float | None:
        """The spend at the end if each arm keeps its mean cost; None until each has an answer."""
        if self.unpriced or not all(arm.done for arm in self.arms):
            return None
        return self.spent_usd + sum(arm.spent_usd / arm.done * (arm.total - arm.done) for arm in self.arms)
