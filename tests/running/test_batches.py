import signal
import sys

import pytest

import harness
from harness.engine import batch_client
from tests.running.bench import ONE_MODEL, wait_until
from tests.servers.vendors import serve

MODELS = {"openai": "gpt-5.2", "anthropic": "claude-haiku-4-5", "gemini": "gemini-3.5-flash"}


@pytest.fixture
def vendors(desk, monkeypatch):
    monkeypatch.setattr(batch_client, "_CREATE_SETTLES_S", 0)
    with serve() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not server.rejected


def write(desk, vendor, *, batch=True, questions=10, top="", model=""):
    models = f'[[models]]\nid = "{vendor}/{MODELS[vendor]}"\nefforts = ["low"]\n{model}'
    desk.write(
        questions, top=top, models=models, provider=f"[providers.{vendor}]\nbatch = {str(batch).lower()}"
    )


def kill_once_submitted(desk, vendors):
    vendors.switches.hold_batches = True
    process = desk.start()
    wait_until(lambda: desk.events("batch_id"))
    process.kill()
    process.wait()
    vendors.switches.hold_batches = False


def forget_the_batch_id(desk):
    intent, _ = desk.log.read_bytes().splitlines(keepends=True)
    desk.log.write_bytes(intent)


@pytest.mark.parametrize("vendor", MODELS)
def test_a_batch_gives_the_direct_answers_at_half_the_price(desk, vendors, vendor):
    write(desk, vendor)
    half = desk.run()
    write(desk, vendor, batch=False)
    assert desk.run().finished
    assert vendors.stats()["requests"] == 10
    direct = harness.run(desk.spec, desk.path / "direct", progress=False)
    assert half.spent_usd == pytest.approx(direct.progress.spent_usd / 2)
    differ = ["cost_usd", "latency_s"]
    assert desk.table().drop(differ).equals(harness.load_answers(direct.folder).table.drop(differ))


@pytest.mark.parametrize("vendor", MODELS)
def test_failed_expired_and_missing_lines_are_asked_again(desk, vendors, vendor):
    vendors.switches.fail_lines = vendors.switches.expire_lines = vendors.switches.omit_lines = 1
    write(desk, vendor)
    assert desk.run().finished
    assert [len(intent["calls"]) for intent in desk.events("batch_intent")] == [10, 3]
    desk.assert_answered_once(10)


@pytest.mark.parametrize("vendor", MODELS)
def test_a_create_call_that_breaks_is_reconciled_and_not_repeated(desk, vendors, vendor):
    vendors.switches.drop_after_create = 1
    write(desk, vendor)
    assert desk.run().finished
    assert (vendors.stats()["batches"], vendors.stats()["duplicates"]) == (1, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent to a process there")
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_during_a_create_call_pays_for_one_batch(desk, vendors, presses):
    vendors.switches.hold_create_reply = True
    write(desk, "anthropic")
    process = desk.start()
    wait_until(lambda: vendors.stats()["batches"])
    process.send_signal(signal.SIGINT)
    wait_until(lambda: "Ctrl-C again" in desk.printed())
    if presses == 2:
        process.send_signal(signal.SIGINT)
        process.wait(60)
    vendors.switches.hold_create_reply = False
    assert (process.wait(60), len(desk.events("batch_id"))) == (130, 2 - presses)
    assert desk.run().finished
    assert (vendors.stats()["batches"], vendors.stats()["duplicates"]) == (1, 0)


def test_a_throttled_create_call_uses_up_no_tries(desk, vendors):
    vendors.switches.throttle_create = 4
    write(desk, "anthropic")
    assert desk.run().finished
    assert (vendors.stats()["batches"], vendors.stats()["requests"]) == (1, 10)


@pytest.mark.parametrize("still_in_the_spec", [True, False])
def test_an_open_batch_keeps_its_share_of_the_budget_from_other_providers(bench, vendors, still_in_the_spec):
    write(bench, "anthropic")
    bench.run()
    bench.log.write_bytes(b"".join(bench.log.read_bytes().splitlines(keepends=True)[:2]))
    reserved = bench.events("batch_intent")[0]["reserved_usd"]
    batched = f'[[models]]\nid = "anthropic/{MODELS["anthropic"]}"\nefforts = ["low"]' * still_in_the_spec
    bench.server.behave(output_tokens=100)
    bench.write(
        top=f"budget_usd = {reserved * 1.0001}",
        models=f"{ONE_MODEL}\nmax_output_tokens = 100\n{batched}",
        provider=f"price = {{ input = 0, output = {reserved * 1e4} }}",  # one call costs as much as the batch may
    )
    assert any("budget" in problem for problem in bench.run().problems)
    assert bench.requests() == 0


@pytest.mark.parametrize("id_was_logged", [True, False])
def test_a_killed_run_collects_its_batch_even_with_batching_off(desk, vendors, id_was_logged):
    write(desk, "anthropic")
    kill_once_submitted(desk, vendors)
    if not id_was_logged:
        forget_the_batch_id(desk)
    write(desk, "anthropic", batch=False, questions=12)
    assert harness.dry_run(desk.spec).calls == 2
    assert desk.run().finished
    assert (vendors.stats()["batches"], vendors.stats()["requests"]) == (1, 12)
    desk.assert_answered_once(12)


def test_a_batch_is_collected_and_counted_after_the_spec_has_moved_on(desk, vendors):
    write(desk, "openai")
    kill_once_submitted(desk, vendors)
    write(desk, "openai", questions=4)
    progress = desk.run()
    assert progress.finished
    assert progress.spent_usd > progress.arms[0].spent_usd
    assert (len(desk.events("answer")), desk.table().height) == (10, 4)


def test_a_kill_while_collecting_bills_no_line_twice(desk, vendors):
    write(desk, "gemini")
    spent = desk.run().spent_usd
    desk.log.write_bytes(b"".join(desk.log.read_bytes().splitlines(keepends=True)[:6]))
    assert desk.run().spent_usd == pytest.approx(spent)
    desk.assert_answered_once(10)


def test_a_batch_that_cannot_be_followed_stops_the_run_and_says_how(desk, vendors):
    write(desk, "openai")
    desk.run()
    intent, created = desk.log.read_bytes().splitlines(keepends=True)[:2]
    desk.log.write_bytes(intent + created.replace(b'"id":"', b'"id":"gone'))
    assert "--abandon-batches" in desk.run().problems[0]
    assert vendors.stats()["batches"] == 1
    assert desk.run(abandon_batches=True).finished
    vendors.rejected.clear()


def test_batches_stay_within_the_budget(desk, vendors):
    write(desk, "anthropic", questions=60, top="budget_usd = 0.06")
    progress = desk.run()
    assert "budget" in progress.problems[0]
    assert 0.04 < progress.spent_usd <= 0.06
    assert vendors.stats()["batches"] > 1


@pytest.mark.parametrize("batch", [True, False])
def test_a_paused_search_is_continued_and_keeps_its_sources(desk, vendors, batch):
    vendors.switches.pause = True
    write(desk, "anthropic", batch=batch, model="web_search = true")
    assert desk.run().finished
    desk.assert_answered_once(10)
    assert vendors.stats()["requests"] == 20
    assert desk.table()["searches"].is_between(1, 5).all()
    assert desk.table()["sources"].null_count() == 0
