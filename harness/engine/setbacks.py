"""What a lane does about a call that brought no reply: ask again, wait for its model, or give something up."""

import random
import time

from harness.engine.admission import LaneStop
from harness.engine.backlog import Backlog
from harness.engine.context import Context
from harness.engine.pacer import Pacer
from harness.engine.track import Job, Model
from harness.study import Provider
from harness.wording import duration
from providers.types import Failure

_FREE_THROTTLES = 3
_MAX_THROTTLES = 12
_LEAST_BLAME = 0.25
_LOST_IN_A_ROW = 12


class Setbacks:
    """A failure is a call's own fault only if its model has answered one that was sent later.

    Methods raise LaneStop when the whole provider can go no further.
    """

    def __init__(self, context: Context, provider: Provider, backlog: Backlog, pacer: Pacer) -> None:
        self._context = context
        self._ledger = context.recorder.ledger
        self._provider = provider
        self._backlog = backlog
        self._pacer = pacer
        self._last_reply_at = time.monotonic()
        self._last_answered = 0  # a call's number
        self._first_tries = 1  # never zero, to divide by
        self._throttled_at_first = 0

    def answered(self, job: Job, now: float) -> None:
        model = job.track.model
        self._last_reply_at, self._last_answered = now, max(job.number, self._last_answered)
        self._first_tries += job.number == job.first_number
        job.track.lost_in_a_row = 0
        model.outage.succeeded(job.number)
        if model in self._backlog.down and model.outage.since is None:
            self._backlog.release(model)
            for other in self._backlog.down:  # they may have shared its outage
                other.outage.next_probe = min(now, other.outage.next_probe)

    def failed(self, job: Job, failure: Failure, now: float) -> None:
        provider, said = self._provider, failure.message.rstrip(".")
        if job.track.stopped:
            return
        if (failure.wait_s or 0) > provider.outage_s:
            raise LaneStop(f"asked to wait {duration(failure.wait_s or 0)}: {said}. Resume after that.")
        match failure.verdict:
            case "stop_provider":
                keys = " or ".join(provider.key_env) or "api_key_env"
                raise LaneStop(f"{said}. Check the key ({keys}), the account's credit and the address.")
            case "stop_model":
                self._stop_model(job.track.model, f"{said}. Check the model's id, your access and its quota.")
            case "reject_prompt" | "bad_request":
                self._give_up(job, said)
            case "slow_down":
                self._throttled(job, failure, now)
            case "retry" | "unavailable" | "unreachable":
                self._broke(job, failure, now)

    def end_hopeless_outages(self, now: float) -> None:
        for model in list(self._backlog.down):
            outage = model.outage
            if outage.since is None or now < outage.give_up_at or model.in_flight:
                continue
            reason = (
                f"no answer from {self._provider.base_url} for {duration(now - outage.since)}: "
                f"{outage.cause.rstrip('.')}. Check the address, the server and the network."
            )
            if not self._last_answered and self._backlog.all_down():
                raise LaneStop(reason)
            self._stop_model(model, reason)

    def _throttled(self, job: Job, failure: Failure, now: float) -> None:
        model, outage = job.track.model, job.track.model.outage
        outage.failed(job.number)
        others_get_through = self._last_answered > outage.first_failed > outage.last_answered
        if (
            outage.since is None
            and others_get_through
            and not model.in_flight
            and outage.is_evident(failure, 0)
        ):
            self._pacer.forget()  # the limit was this model's, not the provider's
            self._wait_out(job, failure, now)
        if outage.since is not None:
            self._wait_out(job, failure, now)
            self._backlog.retry(job, now)
            return
        self._pacer.throttled(job.number, failure.wait_s, now)
        if now - self._last_reply_at > self._provider.outage_s:
            raise LaneStop(f"throttled for {duration(now - self._last_reply_at)}: {failure.message}")
        self._first_tries += job.number == job.first_number
        self._throttled_at_first += job.number == job.first_number
        if job.overtaken:  # the more calls share its lot, the less a refusal says about this one
            job.throttles += max(1 - self._throttled_at_first / self._first_tries, _LEAST_BLAME)
        if job.throttles >= _MAX_THROTTLES:
            self._give_up(job, failure.message)
        else:
            beyond = job.throttles - _FREE_THROTTLES
            self._backlog.retry(job, now + _backoff(beyond) if beyond > 0 else 0)

    def _broke(self, job: Job, failure: Failure, now: float) -> None:
        model, outage, verdict = job.track.model, job.track.model.outage, failure.verdict
        if failure.wait_s and outage.since is None:
            self._pacer.pause(failure.wait_s, now)
        if (
            (job.new and not job.attempts)
            or outage.since is not None
            or verdict == "unreachable"
            or (verdict == "unavailable" and not job.overtaken)
        ):
            outage.failed(job.number)
            if outage.is_evident(failure, model.in_flight):
                self._wait_out(job, failure, now)
        if failure.usage or (outage.since is None and verdict != "unreachable"):
            job.attempts += 1
        tries_left = self._provider.attempts - job.attempts
        if tries_left <= 0:
            self._give_up(job, failure.message)
        elif outage.since is not None:
            self._backlog.retry(job, now)
        else:  # a server that is merely strained is likely to have recovered by the end of the run
            strained = (failure.status or 0) >= 500 and job.track.replies > 0
            self._backlog.retry(
                job, now + _backoff(job.attempts), after_the_rest=strained and tries_left == 1
            )

    def _wait_out(self, job: Job, failure: Failure, now: float) -> None:
        model, ledger, provider = job.track.model, self._ledger, self._provider
        calls_left = sum(map(ledger.left, model.arms))
        patience_s = model.outage.patience_s(
            failure,
            provider.outage_s,
            provider_has_answered=provider.name in ledger.accounts.addresses,
            calls_left=calls_left,
            failed_before=not job.new,
        )
        model.outage.wait_out(failure, patience_s, now)
        if model not in self._backlog.down:
            self._backlog.down.append(model)

    def _give_up(self, job: Job, cause: str) -> None:
        """One lost call is that call's affair. Many in a row are the arm's, and would go on for every question."""
        track = job.track
        self._context.last_failure[track.arm.label] = cause
        track.lost_in_a_row += job.new
        if track.lost_in_a_row >= max(_LOST_IN_A_ROW, track.in_flight):
            track.stopped = True
            self._context.problem(
                track.arm.label, f"call after call fails: {cause}. Check this arm's settings."
            )

    def _stop_model(self, model: Model, reason: str) -> None:
        self._context.problem(model.id, reason)
        self._backlog.stop(model)


def _backoff(attempts: float) -> float:
    return min(0.25 * 2.0**attempts, 30.0) * random.uniform(0.5, 1.0)
