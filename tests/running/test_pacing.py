"""Vendors that refuse calls and announce no limit. The clock is simulated, so no result depends on the machine."""

from itertools import count

import pytest

from tests.running.simulation import Vendor, chance, simulate, token_bucket, until, window

SEEDS = range(2)


def every_other():
    calls = count()
    return lambda now: next(calls) % 2 == 0


def finish(desk, calls, make_rule, provider="", **settings):
    desk.write(calls, provider=provider)
    vendors = [Vendor(make_rule(), **settings) for _ in SEEDS]
    for seed, vendor in zip(SEEDS, vendors, strict=True):
        assert (simulate(desk, vendor, seed), vendor.accepted) == ([], calls)
    return vendors


@pytest.mark.parametrize(
    ("make_rule", "calls", "ideal_s"),
    [
        (lambda: token_bucket(10), 1000, 100),
        (lambda: token_bucket(2, holds_s=60), 500, 190),
        (lambda: window(10, 1, fixed=True), 1000, 100),
        (lambda: until(30, token_bucket(20), token_bucket(4)), 1000, 130),
    ],
    ids=["bucket", "a minute's bucket", "fixed windows", "a limit that falls"],
)
def test_a_limit_is_found_and_kept_to(desk, make_rule, calls, ideal_s):
    for vendor in finish(desk, calls, make_rule):
        assert vendor.seconds < ideal_s / 0.8
        assert vendor.refused < calls / 2


def test_concurrency_grows_where_nothing_is_refused(desk):
    for vendor in finish(desk, 1000, lambda: chance(0), latency_s=10):
        assert vendor.seconds < 60  # 32 at a time would take 320


def test_a_limit_that_is_lifted_is_left_behind(desk):
    for vendor in finish(desk, 1000, lambda: until(30, token_bucket(1), chance(0))):
        assert vendor.seconds < 150


def test_refusals_by_chance_alone_set_no_pace(desk):
    for vendor in finish(desk, 500, lambda: chance(0.2), retry_after_s=0):
        assert vendor.seconds < 5


@pytest.mark.parametrize("retry_after_s", [0, None])
@pytest.mark.parametrize(
    "make_noise", [lambda: chance(0.3), lambda: chance(0.5), every_other], ids=["30%", "50%", "every other"]
)
def test_refusals_by_chance_do_not_wear_down_the_pace_that_a_limit_left(desk, make_noise, retry_after_s):
    def make_rule():
        return until(5, token_bucket(1), make_noise())

    for vendor in finish(desk, 500, make_rule, retry_after_s=retry_after_s):
        assert vendor.seconds < 200  # at the old limit it would take 500


def test_a_limit_is_still_used_among_refusals_by_chance(desk):
    def make_rule():
        noise, limit = chance(0.02), token_bucket(20)
        return lambda now: noise(now) or limit(now)

    for vendor in finish(desk, 2000, make_rule):
        assert vendor.seconds < 100 / 0.45


def test_no_call_is_given_up_for_throttling_that_all_share(desk):
    finish(desk, 40, lambda: token_bucket(1 / 30))


@pytest.mark.parametrize("refusal", [("unavailable", "overloaded", 529), ("retry", "internal error", 500)])
def test_a_spell_of_server_errors_on_most_calls_leaves_none_unanswered(desk, refusal):
    def make_rule():
        return until(5, chance(0), until(45, chance(0.7), chance(0)))

    finish(desk, 1500, make_rule, "concurrency = 8", refusal=refusal, retry_after_s=None)
