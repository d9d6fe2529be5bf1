"""Which of a lane's calls goes next: retries when due, then the plan in order, but none to a model that is down."""

import heapq
from collections import deque
from collections.abc import Iterator

from harness.engine.track import Job, Model, Track
from harness.store.ledger import UNTRIED, Ledger
from harness.wording import duration


class Backlog:
    def __init__(self, ledger: Ledger, tracks: dict[int, Track]) -> None:
        self.slots: Iterator[int] = iter(())
        self.down: list[Model] = []
        self._ledger = ledger
        self._tracks = tracks
        self._retries: list[tuple[float, int, Job]] = []
        self._last_tries: list[tuple[float, int, Job]] = []
        self._overdue: deque[int] = deque()  # slots passed over while their model was down

    def take(self, now: float) -> Job | None:
        """The next call, or None if none is ready."""
        retries = self._retries
        while retries and retries[0][0] <= now:
            job = heapq.heappop(retries)[2]
            if job.track.model.outage.since is not None:
                job.track.model.held_jobs.append(job)
            elif not job.track.stopped:
                return job
        if not self.down:
            return self._untried(None)
        for model in list(self.down):
            if model.outage.next_probe <= now < model.outage.give_up_at:
                model.outage.probed(now, len(self.down))
                if probe := self._probe(model):
                    return probe
                if not model.in_flight:  # it has no call left to wait for
                    self.release(model)
        return None if self.all_down() else self._untried(None)

    def next_due(self, now: float) -> float | None:
        """When to try `take` again; None if nothing is waiting for a time to come."""
        outages = [model.outage for model in self.down]
        times = [max(min(outage.next_probe, outage.give_up_at), now + 0.1) for outage in outages]
        if self._retries:
            times.append(self._retries[0][0])
        return min(times, default=None)

    def retry(self, job: Job, due: float, *, after_the_rest: bool = False) -> None:
        job.track.retries += 1
        heapq.heappush(self._last_tries if after_the_rest else self._retries, (due, job.slot, job))

    def all_down(self) -> bool:
        return all(track.stopped or track.model.outage.since is not None for track in self._tracks.values())

    def release(self, model: Model) -> None:
        """Put back what was held for a model that is no longer waited for."""
        self.down.remove(model)
        model.outage.since = None
        while model.held_jobs:
            job = model.held_jobs.pop()
            heapq.heappush(self._retries, (0, job.slot, job))
        self._overdue = deque(sorted([*self._overdue, *model.held_slots]))
        model.held_slots.clear()

    def stop(self, model: Model) -> None:
        for index in model.arms:
            self._tracks[index].stopped = True
        if model in self.down:
            self.release(model)

    def waiting(self, now: float) -> str | None:
        """The outage that is being waited out, in a user's words."""
        if not self.down:
            return None
        outage = self.down[0].outage
        whose = "" if self.all_down() else f" at {', '.join(model.id for model in self.down[:3])}"
        return (
            f"out an outage of {duration(now - (outage.since or now))}{whose}, "
            f"for up to {duration(max(outage.give_up_at - now, 0))} more: {outage.cause[:200]}"
        )

    def _probe(self, model: Model) -> Job | None:
        """A call not yet tried if there is one, since those that failed may be at fault themselves."""
        if model.held_slots:
            return self._job(model.held_slots.popleft())
        return self._untried(model) or (model.held_jobs.popleft() if model.held_jobs else None)

    def _untried(self, probed: Model | None) -> Job | None:
        overdue, width = self._overdue, self._ledger.plan.width
        while (slot := overdue.popleft() if overdue else next(self.slots, None)) is not None:
            track = self._tracks[slot % width]
            if track.stopped:
                continue
            if track.model.outage.since is None or track.model is probed:
                return self._job(slot)
            track.model.held_slots.append(slot)
        while self._last_tries:
            heapq.heappush(self._retries, self._last_tries.pop())
        return None

    def _job(self, slot: int) -> Job:
        ledger = self._ledger
        track = self._tracks[slot % ledger.plan.width]
        return Job(slot, ledger.plan.call(slot), track, new=ledger.states[slot] == UNTRIED)
