"""A dry run in words."""

from collections.abc import Iterator

from harness.forecast import Forecast
from harness.report.wording import counted
from harness.terminal import aligned, printable, screen_width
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
    yield from ("", *aligned(rows, screen_width()), "")
    yield from map(printable, forecast.notes)
    stored = f"; {forecast.stored:,} are already stored" if forecast.stored else ""
    yield f"Calls: {forecast.calls:,} to make{stored}. Folder: {printable(str(forecast.folder))}"
    if forecast.calls:
        yield from _cost_lines(forecast)
        low, high = map(duration, forecast.seconds)
        yield f"Time: roughly {low} to {high}. A vendor's own limits, found as the run goes, can add to it."
    yield "Dry run: nothing was sent."


def _cost_lines(forecast: Forecast) -> Iterator[str]:
    asked = [arm for arm in forecast.arms if arm.calls]
    unpriced = sum(arm.cost_usd is None for arm in asked)
    if unpriced == len(asked):
        yield "Cost: unknown. Check the models' ids, or set `price` in the spec."
        return
    if not forecast.cost_usd[1]:
        yield f"Cost: {dollars(0)}."
    else:
        yield f"Cost: {_span(forecast.cost_usd)}, from short replies to every reply at its cap."
        if forecast.usual_usd is None:
            yield "A trial with --limit narrows it."
        else:
            yield f"Expect about {dollars(forecast.usual_usd)}, at each arm's mean cost so far."
    if unpriced:
        yield f"That leaves out {counted(unpriced, 'arm')} of unknown price. Check the id, or set `price`."
    if forecast.budget_usd is not None:
        left = dollars(max(forecast.budget_usd - forecast.spent_usd, 0))
        yield f"The budget has {left} left, and the run stops there."
    elif forecast.cost_usd[1]:
        yield "No budget_usd caps it."


def _span(cost_usd: tuple[float, float] | None) -> str:
    if cost_usd is None:
        return "unknown"
    return " to ".join(map(dollars, cost_usd)) if cost_usd[1] else dollars(0)
