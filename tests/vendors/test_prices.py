import random
import time
from datetime import UTC, datetime

import genai_prices
import pytest

from providers.prices import Price, listed_tariff, stated_tariff
from providers.types import Usage

LISTED = {
    "openai": "gpt-4.1 gpt-5-nano gpt-5.2-2025-12-11 gpt-6-luna gpt-6.1-terra gpt-6.2-sol gpt-6.3-astra",
    "anthropic": "claude-haiku-4-5-20251001 claude-sonnet-4-5 claude-haiku-5-5 claude-opus-5-6 claude-fable-5-2",
    "google": "gemini-2.5-flash gemini-3-flash-preview gemini-3.1-pro-preview gemini-3.8-flash gemini-4-carbon",
    "deepseek": "deepseek-chat deepseek-reasoner deepseek-flash deepseek-v4-pro",
    "openrouter": "openai/gpt-4.1-mini perplexity/sonar-deep-research",
}
MODELS = [(vendor, model) for vendor, models in LISTED.items() for model in models.split()]
DAY = 86_400


def some_usage(draw):
    prompt, output = draw.choice([0, 900, 200_000, 200_001, 272_001, 600_000]), draw.randint(0, 30_000)
    cached = draw.randint(0, prompt)
    return Usage(
        prompt, output, draw.randint(0, output), cached, draw.randint(0, prompt - cached), draw.randint(0, 5)
    )


@pytest.mark.parametrize(("vendor", "model"), MODELS)
def test_cost_equals_that_of_genai_prices_for_any_length_hour_and_day(vendor, model):
    draw = random.Random(model)
    for batch in (False, True) if vendor in ("openai", "anthropic", "google") else (False,):
        tariff = listed_tariff(vendor, model, batch)
        for _ in range(20):
            usage, when = (
                some_usage(draw),
                datetime(2027, 1, 1, tzinfo=UTC).timestamp() + draw.uniform(0, 90) * DAY,
            )
            theirs = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                output_reasoning_tokens=usage.reasoning,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.cache_write,
                web_searches=usage.searches,
            )
            price = genai_prices.calc_price(
                theirs,
                model,
                provider_id=vendor,
                genai_request_timestamp=datetime.fromtimestamp(when, UTC),
                price_context={"processing": "batch"} if batch else None,
            )
            assert tariff.cost(usage, when) == pytest.approx(float(price.total_price), rel=1e-9)


@pytest.mark.parametrize(("vendor", "model"), MODELS)
def test_no_call_costs_more_than_its_worst_case(vendor, model):
    draw, tariff = random.Random(model), listed_tariff(vendor, model, batch=False)
    for _ in range(200):
        usage = some_usage(draw)
        bound = tariff.worst_case(usage.input + draw.choice([0, 99_000]), usage.output, usage.searches)
        assert tariff.cost(usage, time.time() + draw.uniform(0, 400) * DAY) <= bound * (1 + 1e-12)


def test_deepseeks_price_doubles_on_the_minute_and_the_worst_case_is_the_peak():
    tariff, usage = listed_tariff("deepseek", "deepseek-flash", False), Usage(1000, 1000)
    peak = datetime(2027, 1, 4, 6, tzinfo=UTC).timestamp()
    assert tariff.cost(usage, peak) == pytest.approx(2 * tariff.cost(usage, peak - 0.001))
    assert tariff.worst_case(1000, 1000) == pytest.approx(tariff.cost(usage, peak))


@pytest.mark.parametrize(
    ("vendor", "model"),
    [
        ("anthropic", "claude-opus-4-5-turbo"),
        ("deepseek", "deepseek-v4-pro-max"),
        ("google", "gemini-3.6-flash-lite"),
    ],
)
def test_a_new_model_does_not_get_the_price_of_one_that_it_resembles(vendor, model):
    assert genai_prices.calc_price(genai_prices.Usage(input_tokens=1), model, provider_id=vendor).total_price
    assert listed_tariff(vendor, model, False) is None


def test_an_unknown_price_is_unknown():
    assert listed_tariff("openai", "gpt-77", False) is None
    assert listed_tariff("nobody", "gpt-5.2", False) is None


def test_a_batch_with_no_listed_price_is_half_price():
    direct, batch = (
        listed_tariff("google", "gemini-3-pro-preview", b).cost(Usage(900, 70), 0) for b in (False, True)
    )
    assert batch == pytest.approx(direct / 2)


def test_a_stated_price_is_halved_in_a_batch_except_for_searches():
    price = Price(input=2, output=10, cached_input=0.5, search=10)
    usage = Usage(3_000_000, 100_000, 40_000, cached=1_000_000, cache_write=1_000_000, searches=100)
    assert stated_tariff(price, False).cost(usage, 0) == pytest.approx(2 + 0.5 + 2 + 1 + 1)
    assert stated_tariff(price, True).cost(usage, 0) == pytest.approx(5.5 / 2 + 1)


def test_the_vendors_own_charge_comes_first():
    assert stated_tariff(Price(input=2, output=10), False).cost(Usage(900, 70, billed_usd=0.25), 0) == 0.25
