"""A dry run in words."""

from collections.abc import Iterator

from harness.forecast import Forecast
from harness.report.status import aligned
from harness.terminal import printable
from harness.wording import dollars, duration


def forecast_lines(forecast: Forecast) -> Iterator[str]:
    for arm in forecast.arms:
        if arm.request:
            yield printable(f"First request of {arm.label}:\n  {arm.request}")
    usual = any(arm.usual_usd for arm in forecast.arms)
    rows = [["arm", "calls", "cost", *["at its mean so far"] * usual]]
    for arm in forecast.arms:
        so_far = "-" if arm.usual_usd is None else dollars(arm.usual_usd)
        rows.append([printable(arm.label), f"{arm.calls:,}", _span(arm.cost_usd), *[so_far] * usual])
    yield from ("", *aligned(rows), "")
    yield from map(printable, forecast.notes)
    stored = f"; {forecast.stored:,} are already stored" if forecast.stored else ""
    yield f"Calls: {forecast.calls:,} to make{stored}. Folder: {printable(str(forecast.folder))}"
    if forecast.calls:
        yield _cost_line(forecast)
        low, high = map(duration, forecast.seconds)
        yield f"Time: roughly {low} to {high}. A vendor's own limits, found as the run goes, can add to it."
    yield "Dry run: nothing was sent."


def _cost_line(forecast: Forecast) -> str:
    unknown = sum(arm.cost_usd is None and arm.calls > 0 for arm in forecast.arms)
    if unknown == sum(arm.calls > 0 for arm in forecast.arms):
        return "Cost: unknown. Set `price` in the spec."
    line = f"Cost: {_span(forecast.cost_usd)}"
    if forecast.cost_usd[1]:
        line += ", from short replies to every reply at its cap (a trial with --limit narrows it)"
    if unknown:
        line += f", plus {unknown} arm(s) of unknown price"
    if forecast.budget_usd is not None:
        left = dollars(max(forecast.budget_usd - forecast.spent_usd, 0))
        return f"{line}. The budget has {left} left, and the run stops there."
    return f"{line}. No budget_usd caps it." if forecast.cost_usd[1] else f"{line}."


def _span(cost_usd: tuple[float, float] | None) -> str:
    if cost_usd is None:
        return "unknown"
    return " to ".join(map(dollars, cost_usd)) if cost_usd[1] else dollars(0)
