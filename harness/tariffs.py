"""What an arm's calls cost, and the most that they can cost."""

from functools import cache

from harness.study import Arm, Pricing
from providers.prices import Tariff, listed_tariff, stated_tariff
from providers.request import MAX_SEARCHES

# Pages that a search brings in are billed as input, and no request can cap them.
SEARCH_ALLOWANCE_TOKENS = 100_000
# A token is at least a byte of the request; the vendor's own framing and schema text come on top.
_FRAMING_TOKENS = 500


@cache
def tariff(pricing: Pricing, batch: bool = False) -> Tariff | None:
    """None where the price is not known. The price list is slow to load, so ask only when a cost is due."""
    if pricing.stated:
        return stated_tariff(pricing.stated, batch)
    return listed_tariff(pricing.listed_as, pricing.model, batch) if pricing.listed_as else None


def worst_case(arm: Arm, request_bytes: int, batch: bool = False) -> float:
    """USD that a call reserves: its bound, or with search an allowance. 0 where the price is not known."""
    rates = tariff(arm.pricing, batch)
    if rates is None:
        return 0.0
    input_tokens = request_bytes + _FRAMING_TOKENS + arm.web_search * SEARCH_ALLOWANCE_TOKENS
    return rates.worst_case(input_tokens, arm.form.max_output_tokens, arm.web_search * MAX_SEARCHES)
