import shutil
import sys
import threading
import time

import polars as pl
import pytest

import harness
from harness.engine import recorder
from harness.engine.http import HttpCaller
from harness.store.log import LogWriter
from tests.running.bench import ONE_MODEL, TWO_MODELS, wait_until
from tests.servers.chat import ChatServer


@pytest.mark.parametrize(
    ("behaviour", "outcome"),
    [
        ({"text": "I'm sorry, but I cannot estimate that."}, "declined"),
        ({"text": "10, 20, 30, 40, 50"}, "unreadable"),
        ({"text": "40, 30, 50", "finish": "length"}, "truncated"),
        ({"text": "40, 30, 50", "finish": "content_filter"}, "declined"),
        ({"text": "40, 30, 50", "finish": "a_novel_reason"}, "unreadable"),
    ],
)
def test_what_a_model_did_is_final_and_billed(bench, behaviour, outcome):
    bench.server.behave(**behaviour)
    bench.write(10, provider="price = { input = 0, output = 1e6 }")
    first = bench.run()
    assert bench.run().finished
    assert (bench.requests(), first.arms[0].invalid, first.spent_usd) == (10, 10, 120)
    assert bench.table().select("outcome", "value").unique().rows() == [(outcome, None)]
    assert any("max_output_tokens" in note for note in first.notes) == (outcome == "truncated")


@pytest.mark.parametrize(
    "fault", ["500", "503", "stall", "trickle", "endless", "bomb", "garbage", "reset", "bad_request"]
)
def test_a_broken_call_fails_alone_and_is_asked_again_on_resume(bench, fault):
    bench.server.behave(marked={"<104>": fault})
    timeout = 0.5 if fault in ("stall", "trickle") else 60
    bench.write(120, provider=f"attempts = 2\ntimeout_s = {timeout}\nconcurrency = 4")
    assert "1 call(s) failed" in bench.run().problems[0]
    assert bench.server.counts()[fault] == (1 if fault == "bad_request" else 2)
    failed = bench.table().filter(pl.col("outcome") != "ok")
    assert failed.select("question_id", "outcome").rows() == [("q104", "failed")]
    assert failed["reason"][0]
    bench.server.behave()
    assert bench.run().finished
    bench.assert_answered_once(120)


def test_a_silent_stream_meets_the_idle_timeout(bench):
    bench.server.behave(chances={"stall": 1})
    bench.write(1, provider="stream = true\nidle_timeout_s = 0.2\nattempts = 1")
    assert "idle_timeout_s" in bench.run().problems[0]


def test_waiting_for_a_slot_is_not_call_time(bench):
    bench.server.behave(latency=0.1)
    bench.write(12, provider="concurrency = 1\ntimeout_s = 1\nattempts = 1")
    assert bench.run().finished
    assert bench.server.counts()["most_open"] == 1


def test_connections_are_reused_after_errors_too(bench):
    bench.server.behave(chances={"too_long": 0.2})
    bench.write(300, provider="concurrency = 4")
    before = bench.server.counts()["connections"]
    assert bench.run().finished
    assert bench.server.counts()["connections"] - before == 4 + 1  # and the one that asks for the count


def test_a_first_failure_after_a_hundred_answers_keeps_its_reason(bench):
    bench.write(151)
    bench.run(limit=150)
    bench.server.behave(chances={"too_long": 1})
    bench.run()
    (reason,) = bench.table()["reason"].drop_nulls()
    assert "context_length_exceeded" in reason
    answer, failure = bench.events("answer")[0], bench.events("failure")[0]
    assert answer.keys() ^ failure.keys() == {"reply", "memo", "failure"}


def test_a_prompt_rejected_for_good_is_not_asked_again(bench):
    bench.server.behave(marked={"<2>": "too_long"})
    bench.write(5)
    assert bench.run().finished
    assert bench.run().finished
    assert bench.requests() == 5
    assert bench.table()["outcome"].to_list().count("failed") == 1


@pytest.mark.parametrize("fault", ["bad_key", "no_credit", "no_model", "bad_request"])
def test_a_lasting_error_costs_few_calls_and_spares_other_providers(bench, fault):
    bench.server.behave(chances={fault: 1})
    with ChatServer() as other:
        bench.write(
            300,
            models=f'{ONE_MODEL}\n[[models]]\nid = "other/a"',
            provider=f'[providers.other]\nbase_url = "{other.url}"',
        )
        progress = bench.run()
        assert [arm.done for arm in progress.arms] == [0, 300]
        assert "Check" in progress.problems[0]
        assert bench.requests() <= 64
        bench.server.behave()
        assert bench.run().finished
        assert other.counts()["requests"] == 300


@pytest.mark.parametrize("fault", ["no_model", "daily_quota"])
def test_a_model_that_is_refused_for_good_spares_the_providers_others(bench, fault):
    bench.server.behave(marked={'"model":"b"': fault})
    bench.write(200, models=TWO_MODELS)
    assert [arm.done for arm in bench.run().arms] == [200, 0]
    assert bench.server.counts()[fault] <= 40


def test_a_slow_provider_holds_up_no_other(bench):
    bench.server.behave(latency=1.5)
    with ChatServer() as quick:
        bench.write(
            30,
            models=f'{ONE_MODEL}\n[[models]]\nid = "quick/a"',
            provider=f'[providers.quick]\nbase_url = "{quick.url}"\nconcurrency = 1',
        )
        bench.run()
    assert [event["provider"] for event in bench.events("answer")] == ["quick"] * 30 + ["lab"] * 30


@pytest.mark.parametrize("fault", ["500", "503"])
def test_an_outage_is_probed_sparsely_and_uses_up_no_retries(bench, fault):
    bench.server.behave(chances={fault: 1})
    bench.write(400, provider="attempts = 2")
    waits = []

    def observe(progress):
        waits.extend(lane.waiting for lane in progress.lanes if lane.waiting)
        if progress.elapsed_s > 2.5:
            bench.server.behave()

    assert bench.run(progress=observe).finished
    assert bench.server.counts()[fault] < 80
    assert "outage" in waits[0]


@pytest.mark.parametrize("fault", ["500", "503", "throttle"])
def test_a_model_that_is_down_is_waited_for_while_the_others_finish(bench, fault):
    bench.server.behave(marked={'"model":"b"': fault}, retry_after="0")
    bench.write(150, models=TWO_MODELS, provider="attempts = 3\noutage_s = 30")

    def observe(progress):
        if progress.arms[0].done == 150:
            bench.server.behave()

    assert bench.run(progress=observe).finished
    assert bench.server.counts()[fault] < 100
    bench.assert_answered_once(300)


def test_a_model_that_stays_down_is_given_up_alone(bench):
    bench.server.behave(marked={'"model":"b"': "503"})
    bench.write(100, models=TWO_MODELS, provider="outage_s = 0.3")
    progress = bench.run()
    assert [arm.done for arm in progress.arms] == [100, 0]
    assert progress.problems[0].startswith("lab/b stopped: no answer")


def test_an_outage_at_the_last_calls_uses_up_no_retries(bench):
    bench.server.behave(latency=0.3, marked={'"model":"b"': "503"})
    bench.write(4, models=TWO_MODELS, provider="attempts = 2")
    assert bench.run(progress=lambda now: now.elapsed_s > 1.5 and bench.server.behave()).finished


def test_slow_replies_from_before_an_outage_do_not_hide_it(bench):
    bench.server.behave(queue=True, latency=0.1)
    bench.write(200, provider="attempts = 2\nconcurrency = 20")

    def observe(progress):
        if progress.done:
            bench.server.behave(chances={"503": float(progress.done < 20)})

    assert bench.run(progress=observe).finished
    assert bench.server.counts()["503"] < 40


def test_a_fault_of_ours_cancels_no_paid_call(bench, monkeypatch):
    call = HttpCaller.call

    async def faulty(self, arm, request, repeat):
        if b"<3>" in request:
            raise RuntimeError("sk-secret")
        return await call(self, arm, request, repeat)

    monkeypatch.setattr(HttpCaller, "call", faulty)
    bench.server.behave(latency=0.2)
    bench.write(10)
    (problem,) = bench.run().problems
    assert "unexpected RuntimeError" in problem
    assert "sk-secret" not in problem
    assert len(bench.events("answer")) == bench.requests() == 9


def test_header_bytes_that_are_not_text_are_logged(bench):
    bench.server.behave(chances={"http://127.0.0.1:1/\xff": 1})
    bench.write(1)
    assert "redirects are not followed" in bench.run().problems[0]
    assert len(bench.events("failure")) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be deleted there")
def test_a_deleted_folder_stops_the_spending(bench):
    bench.server.behave(latency=0.1)
    bench.write(200, provider="concurrency = 2")
    progress = bench.run(progress=lambda now: now.done and shutil.rmtree(bench.folder, ignore_errors=True))
    assert "deleted" in progress.problems[0]
    assert bench.requests() < 100


def test_the_log_is_synced_every_second_however_slow_the_checkpoint(bench, monkeypatch):
    synced, sync = [], LogWriter.sync
    monkeypatch.setattr(LogWriter, "sync", lambda log: (synced.append(time.monotonic()), sync(log)))
    monkeypatch.setattr(recorder, "replace", lambda *_, **__: time.sleep(1.5 * (len(synced) == 1)))
    bench.server.behave(latency=2)
    bench.write(1)
    bench.run()
    assert len(synced) >= 5  # three belong to the first and last checkpoints


def test_a_server_that_vanishes_and_returns_is_waited_for(bench):
    bench.server.behave(latency=0.05)
    bench.write(200, provider="attempts = 2\nconcurrency = 8")

    def vanish():
        wait_until(lambda: bench.requests() > 20)
        bench.server.close()
        time.sleep(2)
        bench.server.__init__(bench.server.port)

    thread = threading.Thread(target=vanish)
    thread.start()
    assert bench.run().finished
    thread.join()
    bench.assert_answered_once(200)
    assert 0 < len(bench.events("failure")) < 40


def test_progress_shows_the_oldest_open_call(bench):
    bench.server.behave(chances={"stall": 1})
    bench.write(1)
    started = time.monotonic()
    bench.start()
    wait_until(bench.requests)

    def oldest_s():
        return max((lane.oldest_call_s or 0 for lane in harness.status(bench.spec).lanes), default=0)

    wait_until(lambda: oldest_s() > 0.3)
    assert oldest_s() < time.monotonic() - started
