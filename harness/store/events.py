"""The lines of the log. docs/run-folder.md describes them for other programs."""

from msgspec import Raw, Struct

from harness.answers.memo import Memo
from harness.study import Pricing
from providers.types import Failure, Reply

FORMAT = 1


class Call(Struct, gc=False):
    """A request. `key` and `repeat` identify it; the names are those that it had when it was sent."""

    key: str
    repeat: int
    arm: str
    dataset: str
    question_id: str
    request: Raw


class _Versioned(Struct, tag_field="type", kw_only=True, gc=False):
    v: int = FORMAT


class _Event(_Versioned):
    time: float


class _Attempt(_Event):
    provider: str
    address: str
    model: str
    call: Call
    cost_usd: float | None  # None: the price or the usage is not known
    at_risk_usd: float  # the most that may have been billed unseen; it counts against the budget
    latency_s: float | None
    batch: str | None  # its label


class Answered(_Attempt, tag="answer"):
    reply: Reply
    memo: Memo | None = None


class Failed(_Attempt, tag="failure"):
    failure: Failure


class BatchIntended(_Event, tag="batch_intent"):
    """On disk before the batch is created, so that no kill can hide a batch that will be billed."""

    label: str
    provider: str
    address: str
    api: str
    pricing: Pricing
    reserved_usd: float
    calls: list[Call]


class BatchCreated(_Event, tag="batch_id"):
    label: str
    id: str
    guessed: bool = False  # found in the vendor's list after the create call was cut off


class BatchClosed(_Event, tag="batch_end"):
    label: str
    reason: str


Event = Answered | Failed | BatchIntended | BatchCreated | BatchClosed
