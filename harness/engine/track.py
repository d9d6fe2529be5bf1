"""What a lane knows about a model, an arm, and a call on its way to an answer."""

from collections import deque
from dataclasses import dataclass, field

from harness.engine.limits import Gate
from harness.engine.outage import Outage
from harness.store.events import Call
from harness.store.ledger import OK, UNPLANNED, Ledger
from harness.study import Arm, Provider
from providers.types import Usage

_FIRST_OUTPUT_GUESS = 2000
_SMOOTHING = 0.1


@dataclass(slots=True, eq=False)
class Model:
    id: str
    gate: Gate
    outage: Outage = field(default_factory=Outage)
    arms: list[int] = field(default_factory=list)
    in_flight: int = 0
    held_slots: deque[int] = field(default_factory=deque)  # while it is down
    held_jobs: deque["Job"] = field(default_factory=deque)


@dataclass(slots=True)
class Track:
    arm: Arm
    model: Model
    stopped: bool = False
    in_flight: int = 0
    retries: int = 0
    replies: int = 0
    cut_off: int = 0
    lost_in_a_row: int = 0
    tokens_per_byte: float = 0.3
    output_tokens: float = field(init=False)

    def __post_init__(self) -> None:
        self.output_tokens = min(self.arm.form.max_output_tokens, _FIRST_OUTPUT_GUESS)

    def learn(self, usage: Usage, request_bytes: int) -> None:
        """Move the token estimates towards real usage."""
        weight = max(1 / self.replies, _SMOOTHING)
        self.tokens_per_byte += weight * (usage.input / request_bytes - self.tokens_per_byte)
        self.output_tokens += weight * (usage.output - self.output_tokens)


@dataclass(slots=True, eq=False)
class Job:
    slot: int
    call: Call
    track: Track
    new: bool  # no earlier run has tried it
    attempts: int = 0
    throttles: float = 0  # those that count against it
    number: int = 0  # of its latest attempt, among all that the lane has sent
    first_number: int = 0
    open_beside: int = 0  # calls, when it was sent
    reserved_usd: float = 0.0
    charged_input: float = 0.0
    charged_output: float = 0.0

    @property
    def overtaken(self) -> bool:
        """Whether its model has answered a call that was sent after it."""
        return self.track.model.outage.last_answered > self.first_number


def tracks_of(provider: Provider, ledger: Ledger) -> dict[int, Track]:
    """The provider's arms, by their index in the plan."""
    models: dict[str, Model] = {}
    tracks = {}
    for index, arm in enumerate(ledger.plan.study.arms):
        if arm.provider == provider.name:
            model = models.setdefault(arm.model, Model(arm.model_id, Gate(arm.limits)))
            model.arms.append(index)
            model.outage.has_answered |= any(ledger.counts[index][OK:UNPLANNED])
            tracks[index] = Track(arm, model)
    return tracks
