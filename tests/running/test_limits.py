from itertools import pairwise

import pytest

from tests.running.bench import ONE_MODEL, TWO_MODELS


def most_within(calls, seconds):
    times = [call["time"] for call in calls]
    return max(sum(start <= time < start + seconds for time in times) for start in times)


def test_a_stated_rate_has_no_opening_burst_and_counts_retries(bench):
    bench.server.behave(chances={"500": 0.1})
    bench.write(80, provider="rpm = 2400")
    assert bench.run().finished
    assert most_within(bench.server.calls(), 1) <= 56


def test_a_models_limit_is_shared_by_its_arms(bench):
    bench.write(25, models=f'{ONE_MODEL}\nefforts = ["low", "high"]\nrpm = 1800')
    bench.run()
    assert most_within(bench.server.calls(), 1) <= 42


def test_a_fractional_rate_sends_its_first_call_at_once(bench):
    bench.write(1, provider="rpm = 0.5")
    assert bench.run().finished


@pytest.mark.parametrize("limit", ["tpm", "output_tpm"])
def test_token_estimates_are_settled_against_real_usage(bench, limit):
    bench.server.behave(output_tokens=3000)
    bench.write(40, provider=f"{limit} = {3000 * 25 * 60}")
    bench.run()
    assert most_within(bench.server.calls(), 1) <= 35


def test_a_limit_is_learned_from_headers(bench):
    bench.server.behave(rpm=6000)
    bench.write(250, provider="concurrency = 16")
    assert bench.run().finished
    assert bench.server.counts()["throttle"] == 0


def test_an_unannounced_limit_is_found_by_backing_off(bench):
    bench.server.behave(rpm=6000, announce=False)
    bench.write(400, provider="concurrency = 16\nattempts = 1")
    assert bench.run().finished
    assert 0 < bench.server.counts()["throttle"] <= 40


def test_a_spent_window_is_scouted_by_one_call_at_a_time(bench):
    bench.server.behave(rpm=1000, fixed_s=3, announce=False, retry_after="0")
    bench.write(100, provider="concurrency = 20")
    assert bench.run().finished
    assert bench.server.counts()["throttle"] <= 70


def test_an_absurd_usage_is_unknown_and_holds_up_no_limit(bench):
    bench.server.behave(output_tokens=10**11)
    bench.write(5, provider="tpm = 6_000_000\nconcurrency = 1\nprice = { input = 1, output = 1 }")
    progress = bench.run()
    assert (progress.done, progress.unpriced, progress.spent_usd) == (5, 5, 0)


def test_concurrency_stops_growing_before_a_queueing_server_times_out(bench):
    bench.server.behave(queue=True, latency=0.008)
    bench.write(400, provider="timeout_s = 1")
    assert bench.run().finished
    assert bench.server.counts()["most_open"] < 100  # 125 would time out


def test_retry_after_pauses_the_whole_provider(bench):
    bench.server.behave(chances={"throttle": 0.15}, retry_after="0.3", seed=1)
    bench.write(8, models=TWO_MODELS, provider="concurrency = 1")
    assert bench.run().finished
    calls = bench.server.calls()
    gaps = [after["time"] - call["time"] for call, after in pairwise(calls) if call["fault"] == "throttle"]
    assert min(gaps) >= 0.29


def test_a_wait_beyond_patience_stops_the_provider(bench):
    bench.server.behave(chances={"throttle": 1}, retry_after="86400")
    bench.write(100)
    assert "asked to wait 24.0 h" in bench.run().problems[0]


def test_a_stated_concurrency_opens_before_any_reply(bench):
    bench.server.behave(gather=600)
    bench.write(700, provider="concurrency = 600\ntimeout_s = 30")
    bench.run()
    assert (bench.server.counts()["most_open"], bench.requests()) == (600, 700)


def test_the_budget_holds_with_a_thousand_in_flight_and_across_resumes(bench):
    bench.server.behave(gather=1050, output_tokens=100, record=False)
    priced = {
        "models": f"{ONE_MODEL}\nmax_output_tokens = 100",
        "provider": "concurrency = 1500\nprice = { input = 0, output = 100 }",
    }
    bench.write(1500, top="budget_usd = 10.505", **priced)
    assert "budget" in bench.run().problems[0]
    assert bench.server.counts()["most_open"] >= 1000
    assert bench.run().spent_usd == pytest.approx(10.5)
    assert bench.requests() == 1050
    bench.server.behave(output_tokens=10)
    bench.write(top="budget_usd = 11", **priced)
    assert bench.run().finished, "what calls reserve and do not spend is freed for the rest"


def test_a_call_that_broke_off_counts_against_the_budget(bench):
    bench.server.behave(chances={"reset": 1})
    models = f"{ONE_MODEL}\nmax_output_tokens = 100"
    bench.write(50, top="budget_usd = 0.055", models=models, provider="price = { input = 0, output = 100 }")
    assert "broken calls may have cost" in bench.run().problems[0]
    assert bench.requests() == 5
