"""A run's state in words. Plain text, so that `status` need not wait for rich to load."""

from collections.abc import Iterator

from harness.progress import Progress
from harness.terminal import aligned, printable, screen_width
from harness.wording import dollars, duration

_COUNTS = ("ok", "declined", "truncated", "unreadable", "rejected", "failed")
_WORTH_TELLING_S = 5


def status_lines(progress: Progress) -> Iterator[str]:
    rows = [["arm", "done", *_COUNTS]]
    for arm in progress.arms:
        rows.append(
            [printable(arm.label), f"{arm.done:,}/{arm.total:,}", *(f"{getattr(arm, n):,}" for n in _COUNTS)]
        )
    yield from aligned(rows, screen_width())
    yield ""
    yield from lane_lines(progress)
    yield from map(printable, progress.notes)
    yield from closing_lines(progress)


def closing_lines(progress: Progress) -> Iterator[str]:
    yield from map(printable, progress.problems)
    count = f"{progress.done:,} of {progress.total:,} calls done. {spend_line(progress)}"
    if progress.running:
        yield f"Running: {count}"
    elif progress.finished:
        yield f"Finished: {count}"
    else:
        yield f"{'Interrupted' if progress.interrupted else 'Unfinished'}: {count}"
        yield "Run it again to resume."


def lane_lines(progress: Progress) -> Iterator[str]:
    for lane in progress.lanes:
        facts = [f"waiting {lane.waiting}"] if lane.waiting else []
        if (lane.oldest_call_s or 0) >= _WORTH_TELLING_S:
            facts.append(f"oldest open call {duration(lane.oldest_call_s or 0)}")
        if facts:
            yield printable(f"{lane.provider}: {'; '.join(facts)}")


def spend_line(progress: Progress) -> str:
    if progress.unpriced and not progress.spent_usd:
        return "Cost unknown: set `price` in the spec."
    line = f"Spent {dollars(progress.spent_usd)}"
    if progress.budget_usd is not None:
        line += f" of {dollars(progress.budget_usd)}"
    if progress.unpriced:
        line += f", plus {progress.unpriced:,} answers of unknown cost"
    if progress.done < progress.total and (projected := progress.projected_usd):
        line += f"; about {dollars(projected)} by the end"
    return f"{line}."
