"""What a call cost and the most that it can cost, from a spec's prices or those of genai-prices."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, time, timedelta
from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta, Struct

from providers.catalog import undated
from providers.types import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

Usd = Annotated[float, Meta(ge=0, le=1e12)]

_BATCH_SHARE = 0.5  # of the price of tokens; searches are not discounted


class Price(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """USD per million tokens, and per 1,000 searches. Cached and cache-write tokens default to `input`."""

    input: Usd
    output: Usd
    cached_input: Usd | None = None
    cache_write: Usd | None = None
    search: Usd | None = None


class _Rates(Struct, frozen=True):
    """USD for one of each, in a call with more than `above` input tokens."""

    above: int
    input: float
    cached: float
    cache_write: float
    output: float
    reasoning: float
    search: float
    request: float


_Tiers = tuple[_Rates, ...]  # for the longest prompts first; the last holds for any prompt


class Tariff:
    """A model's prices. Make one with `stated_tariff` or `listed_tariff`."""

    def __init__(self, tiers_at: Callable[[float], _Tiers], moments: Iterable[float]) -> None:
        """`moments` are Unix times that between them see every price still to come."""
        self._tiers_at = tiers_at
        self._minute: float | None = None
        self._tiers: _Tiers = ()
        self._dearest = [
            (r.above, max(r.input, r.cached, r.cache_write), max(r.output, r.reasoning), r.search, r.request)
            for r in {rates for moment in moments for rates in tiers_at(moment)}
        ]

    def cost(self, usage: Usage, when: float) -> float:
        """USD for a call made at Unix time `when`: the vendor's own figure, if it gave one."""
        if usage.billed_usd is not None:
            return usage.billed_usd
        if when // 60 != self._minute:  # prices change on the minute at most
            self._minute, self._tiers = when // 60, self._tiers_at(when)
        for rates in self._tiers:
            if usage.input > rates.above:
                break
        return (
            max(usage.input - usage.cached - usage.cache_write, 0) * rates.input
            + usage.cached * rates.cached
            + usage.cache_write * rates.cache_write
            + usage.output * rates.output
            + min(usage.reasoning or 0, usage.output) * (rates.reasoning - rates.output)
            + usage.searches * rates.search
            + rates.request
        )

    def worst_case(self, input_tokens: int, output_tokens: int, searches: int = 0) -> float:
        """The most USD that a call within these counts can cost, at any hour from today on."""
        return max(
            input_tokens * per_input + output_tokens * per_output + searches * per_search + per_request
            for above, per_input, per_output, per_search, per_request in self._dearest
            if input_tokens > above
        )


def stated_tariff(price: Price, batch: bool) -> Tariff:
    """The tariff of a price in a spec. `batch` halves the price of tokens."""
    stated = {
        "input_mtok": price.input,
        "output_mtok": price.output,
        "cache_read_mtok": price.cached_input,
        "cache_write_mtok": price.cache_write,
        "web_searches_kcount": price.search,
    }
    tiers = _tiers(stated, _BATCH_SHARE if batch else 1)
    return Tariff(lambda _: tiers, [0])


def listed_tariff(price_id: str, model: str, batch: bool) -> Tariff | None:
    """The tariff that genai-prices lists for this very model, or a dated snapshot of it; else None."""
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    provider = find_provider_by_id(get_snapshot().providers, price_id)
    name = model.lower().removeprefix("models/")
    listed = provider.find_model(name) if provider else None
    # Its matching by prefix would give a new model the price of an old one.
    if listed is None or not {name, undated(name)} & {listed.id.lower(), *_aliases(listed.match)}:
        return None

    def tiers_at(when: float) -> _Tiers:
        moment = datetime.fromtimestamp(when, UTC)
        standard: ModelPrice = listed.get_prices(moment)
        if not batch:
            return _tiers(vars(standard), 1)
        discounted = listed.get_prices(moment, {"processing": "batch"})
        return _tiers(vars(discounted), _BATCH_SHARE if discounted == standard else 1)

    return Tariff(tiers_at, _moments(listed))


def _aliases(match: object) -> Iterator[str]:
    if alias := getattr(match, "equals", None):
        yield alias.lower()
    for clause in getattr(match, "or_", ()):
        yield from _aliases(clause)


def _moments(model: ModelInfo) -> Iterator[float]:
    """Each half hour of today and of every later day on which a new price starts."""
    today = datetime.now(UTC).date()
    conditional = [*(model.prices if isinstance(model.prices, list) else ()), *(model.price_variants or ())]
    for day in {today, *(max(today, getattr(part.constraint, "start_date", today)) for part in conditional)}:
        midnight = datetime.combine(day, time(), UTC)
        yield from ((midnight + timedelta(minutes=30 * step)).timestamp() for step in range(48))


def _tiers(prices: dict[str, Any], token_share: float) -> _Tiers:
    """Rates from prices under the names that genai-prices uses, each a number or tiered by prompt length."""
    starts = {tier.start for price in prices.values() for tier in getattr(price, "tiers", ())}
    return tuple(_rates(prices, above, token_share) for above in sorted({-1, *starts}, reverse=True))


def _rates(prices: dict[str, Any], above: int, token_share: float) -> _Rates:
    def rate(*names: str) -> float:
        price: Any = next((prices[name] for name in names if prices.get(name) is not None), 0)
        if hasattr(price, "tiers"):
            price = [price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1]
        return float(price)

    per_token = token_share / 1e6
    return _Rates(
        above=above,
        input=rate("input_mtok") * per_token,
        cached=rate("cache_read_mtok", "input_mtok") * per_token,
        cache_write=rate("cache_write_mtok", "input_mtok") * per_token,
        output=rate("output_mtok") * per_token,
        reasoning=rate("output_reasoning_mtok", "output_mtok") * per_token,
        search=rate("web_searches_kcount") / 1000,
        request=rate("requests_kcount") / 1000,
    )
