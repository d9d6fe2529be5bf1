"""What the log says about a plan: how each call stands, what was spent, and which batches are open."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from harness.answers.outcome import judge
from harness.plan import Plan
from harness.store.events import Answered, BatchClosed, BatchCreated, BatchIntended, Event, Failed
from harness.study import Pricing
from harness.tariffs import tariff

STATES = ("untried", "failed", "rejected", "ok", "declined", "truncated", "unreadable", "unplanned")
UNTRIED, FAILED, REJECTED, OK, DECLINED, TRUNCATED, UNREADABLE, UNPLANNED = range(len(STATES))
_STATE_OF = {name: state for state, name in enumerate(STATES)}


class Accounts(Struct, kw_only=True):
    arm_usd: list[float]
    spent_usd: float = 0.0
    at_risk_usd: float = 0.0
    unpriced: int = 0  # answers whose cost is not known
    unused: int = 0  # answers that this plan does not ask for
    addresses: dict[str, str] = {}  # by provider: where its latest answer came from
    damaged_lines: list[int] = []


class OpenBatch(Struct):
    intent: BatchIntended
    ids: list[str] = []
    collected: set[tuple[str, int]] = set()  # lines already in the log, which a kill must not bill again


class Costs:
    """The cost of a logged attempt. One logged with no known price takes the price that the plan has now."""

    def __init__(self, plan: Plan) -> None:
        self._pricings: dict[tuple[str, str], Pricing] = {
            (arm.provider, arm.model): arm.pricing for arm in plan.study.arms if arm.pricing.stated
        }

    def __call__(self, event: Answered | Failed) -> float | None:
        if event.cost_usd is not None or not (pricing := self._pricings.get((event.provider, event.model))):
            return event.cost_usd
        usage = event.reply.usage if isinstance(event, Answered) else event.failure.usage
        rates = tariff(pricing, event.batch is not None)
        return rates.cost(usage, event.time) if rates and usage else None


class Ledger:
    def __init__(self, plan: Plan, states: bytearray | None = None, accounts: Accounts | None = None) -> None:
        self.plan = plan
        self.states = states or _blank_states(plan)
        self.accounts = accounts or Accounts(arm_usd=[0.0] * plan.width)
        self.batches: dict[str, OpenBatch] = {}
        self.batch_ids: set[str] = set()
        self.counts = [
            [own.count(state) for state in range(len(STATES))]
            for own in (self.states[index :: plan.width] for index in range(plan.width))
        ]
        self._cost = Costs(plan)

    def replay(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, (Answered, Failed)):
                self.add_attempt(event, self.plan.slot_of(event.call))
            else:
                self.add_batch_event(event)
        self.plan.release_keys()

    def add_attempt(self, event: Answered | Failed, slot: int | None) -> None:
        accounts, cost = self.accounts, self._cost(event)
        accounts.spent_usd += cost or 0.0
        accounts.at_risk_usd += event.at_risk_usd
        if event.batch in self.batches:
            self.batches[event.batch].collected.add((event.call.key, event.call.repeat))
        if isinstance(event, Answered):
            accounts.addresses[event.provider] = event.address
            accounts.unpriced += cost is None
            accounts.unused += slot is None
        if slot is None:
            return
        accounts.arm_usd[slot % self.plan.width] += cost or 0.0
        if self.states[slot] >= OK:  # the first answer stands
            return
        if isinstance(event, Answered):
            state = _STATE_OF[judge(event, self.plan.scale(slot))[0]]
        else:
            state = REJECTED if event.failure.verdict == "reject_prompt" else FAILED
        self._move(slot, state)

    def set_aside(self, slots: Iterable[int]) -> None:
        """Leave open calls out of the plan."""
        for slot in slots:
            if self.states[slot] <= FAILED:
                self._move(slot, UNPLANNED)

    def _move(self, slot: int, state: int) -> None:
        counts = self.counts[slot % self.plan.width]
        counts[self.states[slot]] -= 1
        counts[state] += 1
        self.states[slot] = state

    def add_batch_event(self, event: BatchIntended | BatchCreated | BatchClosed) -> None:
        if isinstance(event, BatchIntended):
            self.batches[event.label] = OpenBatch(event)
        elif isinstance(event, BatchClosed):
            self.batches.pop(event.label, None)
        else:
            if not event.guessed:
                self.batch_ids.add(event.id)
            if batch := self.batches.get(event.label):
                batch.ids.append(event.id)

    def left(self, index: int) -> int:
        """Calls that the arm at `index` has still to make."""
        return self.counts[index][UNTRIED] + self.counts[index][FAILED]

    def end_after(self, calls: int | None) -> int | None:
        """The slot at which to stop so as to make that many calls; None if there are no more than that."""
        open_slots = self.slots_to_ask(range(self.plan.width))
        return None if calls is None else next(islice(open_slots, min(calls, len(self.states)), None), None)

    def slots_to_ask(self, arms: Iterable[int], before: int | None = None) -> Iterator[int]:
        """The open slots of those arms, in the order of asking."""
        states, open_arms = self.states, [index for index in arms if self.left(index)]
        end = len(states) if before is None else before
        for row in range(0, end if open_arms else 0, self.plan.width):
            for index in open_arms:
                if states[row + index] <= FAILED and row + index < end:
                    yield row + index


def _blank_states(plan: Plan) -> bytearray:
    states = bytearray(plan.slots)
    for index, arm in enumerate(plan.study.arms):
        asked = plan.asked(arm)
        one_round = bytes([UNTRIED]) * asked + bytes([UNPLANNED]) * (plan.questions.height - asked)
        states[index :: plan.width] = one_round * plan.study.repeats
    return states
