"""What a lane knows about one arm, and about one call on its way to an answer."""

from dataclasses import dataclass, field

from harness.engine.limits import Gate
from harness.store.events import Call
from harness.study import Arm
from providers.types import Usage

_FIRST_OUTPUT_GUESS = 2000
_SMOOTHING = 0.1


@dataclass(slots=True)
class Track:
    arm: Arm
    gate: Gate  # shared by the arms of one model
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
    successes_at_start: int  # the lane's, when this call was first taken up
    new: bool  # no earlier run has tried it
    attempts: int = 0
    throttles: int = 0
    number: int = 0
    reserved_usd: float = 0.0
    charged_input: float = 0.0
    charged_output: float = 0.0
