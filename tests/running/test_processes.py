"""Signals, kills and the system's limits, through the real command."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

import harness
from tests.running.bench import TWO_MODELS, wait_until

pty = pytest.importorskip("pty", reason="these signals and limits are Unix's")
resource = pytest.importorskip("resource")


def start_and_await_calls(bench, *, beyond=0, **options):
    process = bench.start(**options)
    wait_until(lambda: bench.requests() > beyond or process.poll() is not None)
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_first_signal_saves_the_calls_in_flight(bench, number):
    bench.server.behave(latency=0.5)
    bench.write(300, provider="concurrency = 20")
    process = start_and_await_calls(bench)
    process.send_signal(number)
    assert process.wait(60) == 130
    assert 0 < len(bench.events("answer")) == bench.requests() < 300
    assert "Run it again to resume" in bench.printed()
    bench.server.behave()
    bench.run()
    bench.assert_answered_once(300)
    assert bench.requests() == 300


def test_a_second_signal_stops_now(bench):
    bench.server.behave(chances={"stall": 1})
    bench.write(5)
    process = start_and_await_calls(bench)
    process.send_signal(signal.SIGINT)
    wait_until(lambda: "Ctrl-C again" in bench.printed())
    process.send_signal(signal.SIGINT)
    assert process.wait(15) == 130
    assert "Interrupted: 0 of 5" in bench.printed()


def test_a_terminal_that_hangs_up_loses_nothing(bench):
    bench.server.behave(latency=0.2)
    bench.write(100, provider="concurrency = 10")
    ours, theirs = pty.openpty()
    process = bench.start(stdout=theirs, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    os.close(theirs)
    screen = b""
    while b"in flight" not in screen:
        screen += os.read(ours, 4096)
    os.close(ours)
    process.send_signal(signal.SIGHUP)
    assert process.wait(60) == 0
    bench.assert_answered_once(100)


def test_a_second_run_on_one_folder_is_refused_while_status_works(bench, cli):
    bench.server.behave(chances={"stall": 1})
    bench.write(5)
    process = start_and_await_calls(bench)
    assert "Another run is using" in cli("run", "spec.toml", status=2).stderr
    assert "Running: 0 of 5" in cli("status", "spec.toml").stdout
    assert bench.requests() == 5
    process.kill()
    process.wait()
    assert not harness.status(bench.folder).running


def test_a_full_disk_stops_spending_and_the_run_resumes(bench):
    bench.write(1000, provider="concurrency = 10")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert bench.start(preexec_fn=small_disk).wait(60) == 1
    assert "cannot write" in bench.printed()
    assert bench.requests() - len(bench.events("answer")) <= 10
    assert bench.run().finished
    bench.assert_answered_once(1000)


def test_a_disk_that_is_still_full_costs_no_call(bench):
    bench.write(100)
    bench.run(limit=20)
    process = bench.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert process.wait(60) == 2
    assert "No call was made" in bench.printed()
    assert bench.requests() == 20


def test_concurrency_adapts_to_256_descriptors(bench):
    bench.server.behave(latency=0.1)
    bench.write(1500, provider="concurrency = 2000")
    process = bench.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    assert process.wait(60) == 0
    assert "file descriptors" in bench.printed()
    assert not bench.events("failure")
    assert bench.server.counts()["most_open"] >= 100


def test_descriptors_that_the_calling_program_holds_are_named_as_the_cause(bench):
    bench.server.behave(latency=0.5)
    bench.write(150, provider="concurrency = 150")
    program = (
        "import harness, os; held = [os.dup(1) for _ in range(150)];"
        "assert harness.run('spec.toml', progress=False).finished"
    )
    subprocess.run(
        [sys.executable, "-c", program],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        check=True,
    )
    (message,) = {event["failure"]["message"] for event in bench.events("failure")}
    assert "out of file descriptors" in message
    bench.assert_answered_once(150)


@pytest.mark.parametrize("kills", [3, pytest.param(20, marks=pytest.mark.soak)])
def test_kills_against_a_misbehaving_server_cost_only_the_calls_in_flight(bench, kills):
    faults = dict.fromkeys(["throttle", "500", "garbage", "reset"], 0.02) | {"stall": 0.004, "trickle": 0.004}
    bench.server.behave(latency=0.02, chances=faults, retry_after="0.05")
    questions, in_flight, chance = 60 * kills, 16, random.Random(0)
    bench.write(
        questions, models=TWO_MODELS, provider=f"concurrency = {in_flight}\ntimeout_s = 1\nattempts = 10"
    )
    for kill in range(kills):
        if kill == 1:  # while a resume is rebuilding its state, before it has made a call
            (bench.folder / "checkpoint.json").unlink(missing_ok=True)
            (bench.folder / ".lock").unlink(missing_ok=True)
            process = bench.start()
            wait_until((bench.folder / ".lock").exists)
        else:
            process = start_and_await_calls(bench, beyond=bench.requests() + chance.randrange(80))
            time.sleep(chance.random() / 20)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert bench.start().wait(300) == 0
    bench.printed()
    bench.assert_answered_once(2 * questions)
    assert bench.paid_twice() <= kills * in_flight


def test_a_narrow_code_page_and_no_unix_modules_break_nothing(bench):
    bench.write(3, models='[[models]]\nid = "lab/模型"')
    hidden = "import sys; sys.modules.update(uvloop=None, termios=None, pwd=None); import harness.__main__"
    narrow = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-c", hidden, "run", "spec.toml", "--no-report"]
    done = subprocess.run(command, env=narrow, capture_output=True, check=True)
    assert "模型" in done.stdout.decode()
