import asyncio
import json
import subprocess
import sys

import polars as pl
import pytest

import harness
from harness.report.forecast import forecast_lines
from tests.running.bench import ONE_MODEL, TWO_MODELS


def test_the_command_does_the_main_job_beside_a_users_own_modules(bench, cli):
    for name in ("stats", "providers"):
        (bench.path / f"{name}.py").write_text("raise SystemExit('not ours')", encoding="utf-8")
    bench.server.behave(latency=0.5)
    bench.write(60, models=TWO_MODELS, provider="concurrency = 20")
    done = cli("run", "spec.toml")
    assert "calibrated" in done.stdout
    assert "Finished: 120 of 120" in done.stdout
    assert "/60 done, " in done.stderr
    assert "\x1b" not in done.stdout + done.stderr
    assert (bench.folder / "report.html").exists()


def test_the_table_holds_what_the_server_said(bench):
    bench.server.behave(text="<think>1, 2, 3</think>40, 30, 55", output_tokens=25)
    bench.write(1, models=f'{ONE_MODEL}\nefforts = ["low"]', provider="price = { input = 0, output = 2 }")
    bench.run()
    row = bench.table().row(0, named=True)
    expected = {
        **{"dataset": "set0", "question_id": "q0", "arm": "lab/a@low", "model": "lab/a", "effort": "low"},
        **{
            "web_search": False,
            "repeat": 0,
            "outcome": "ok",
            "value": 40,
            "lower": 30,
            "upper": 55,
            "truth": 50,
        },
        **{"text": "40, 30, 55", "served_model": "a", "output_tokens": 25, "cost_usd": pytest.approx(50e-6)},
    }
    assert {name: row[name] for name in expected} == expected
    assert bench.events("answer")[0]["call"]["request"]["messages"] == bench.server.calls()[0]["messages"]


def test_an_unknown_price_is_unknown_and_not_zero(bench):
    bench.write(2)
    assert bench.run().unpriced == 2
    assert bench.table()["cost_usd"].to_list() == [None, None]


def test_a_reply_cannot_become_a_formula_in_an_export(bench):
    bench.server.behave(text="=1+1")
    bench.write(1)
    bench.run()
    harness.export(bench.spec, "answers.csv")
    assert not pl.read_csv("answers.csv")["text"][0].startswith("=")


def test_a_dry_run_needs_no_key_and_brackets_the_real_cost(bench, cli, monkeypatch):
    bench.server.behave(output_tokens=100)
    bench.write(
        10, top="repeats = 2", provider='api_key_env = "LAB_API_KEY"\nprice = { input = 3, output = 15 }'
    )
    assert "Calls: 20 to make" in cli("run", "spec.toml", "--dry-run").stdout
    forecast = harness.dry_run(bench.spec)
    assert (bench.requests(), bench.folder.exists()) == (0, False)
    monkeypatch.setenv("LAB_API_KEY", "a-key-of-some-length")
    bench.run(limit=1)
    assert json.loads(forecast.arms[0].request)["messages"] == bench.server.calls()[0]["messages"]
    later = harness.dry_run(bench.spec)
    spent = bench.run().spent_usd
    assert forecast.cost_usd[0] < spent < forecast.cost_usd[1]
    assert (later.calls, later.stored) == (19, 1)
    assert later.arms[0].usual_usd == pytest.approx(spent * 19 / 20, rel=0.02)
    assert forecast.usual_usd is None
    assert f"Expect about ${later.arms[0].usual_usd:.4f}," in "\n".join(forecast_lines(later))


def test_a_dry_run_says_when_a_vendors_calls_would_go_elsewhere(desk, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    desk.write(1, models='[[models]]\nid = "openai/gpt-5.2"')
    note = "The calls of 'openai' go to http://127.0.0.1:1/v1, not its usual address."
    assert note in harness.dry_run(desk.spec).notes


@pytest.mark.parametrize("name", ["runs/spec/log.jsonl", "q.csv"])
def test_an_export_never_overwrites_the_log_or_the_questions(bench, cli, name):
    bench.write(1)
    bench.run()
    before = (bench.path / name).read_bytes()
    assert "overwrite" in cli("export", "spec.toml", "--out", name, status=2).stderr
    assert (bench.path / name).read_bytes() == before


def test_an_edited_spec_with_no_answers_yet_leaves_the_report_alone(bench):
    bench.write(1)
    bench.run()
    page = harness.write_report(bench.spec)
    before = page.read_bytes()
    bench.write(1, provider='[prompt]\nsystem = "Be brief."')
    with pytest.raises(harness.InputError, match="no answers yet"):
        harness.write_report(bench.spec)
    assert page.read_bytes() == before


def test_a_dry_runs_time_follows_the_stated_limit(desk):
    desk.write(600, provider="rpm = 10")
    assert harness.dry_run(desk.spec).seconds == (3600, 3600)


def test_both_forms_work_inside_a_running_event_loop(bench):
    bench.write(4)

    async def notebook():
        harness.run(bench.spec, limit=2, progress=False)
        return await harness.run_async(bench.spec, progress=False)

    assert asyncio.run(notebook()).finished
    assert bench.requests() == 4


def test_cancelling_the_async_form_saves_the_open_calls(bench):
    bench.server.behave(latency=0.3)
    bench.write(200, provider="concurrency = 5")

    async def impatient():
        running = asyncio.create_task(harness.run_async(bench.spec, progress=False))
        while not bench.requests():
            await asyncio.sleep(0.02)
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(impatient())
    assert 0 < len(bench.events("answer")) == bench.requests() < 200


def test_init_writes_a_valid_spec_and_overwrites_nothing(cli, tmp_path):
    cli("init", "mine")
    assert harness.dry_run(tmp_path / "mine" / "spec.toml").calls == 30
    assert "already exists" in cli("init", "mine", status=2).stderr


@pytest.mark.parametrize("run", ["nowhere", ".", "spec.toml"])
def test_a_missing_run_is_explained(desk, cli, run):
    desk.write(1)
    assert "run" in cli("status", run, status=2).stderr


def test_help_and_status_load_nothing_heavy(bench):
    bench.write(1)
    bench.run()
    for arguments in (["--help"], ["status", "spec.toml"]):
        command = [sys.executable, "-X", "importtime", "-m", "harness", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
        imported = {line.rpartition("|")[2].strip() for line in lines}
        assert "typer" in imported
        assert not imported & {"polars", "numpy", "aiohttp", "scipy", "matplotlib"}


def test_the_command_tells_its_version(cli):
    assert cli("--version").stdout == f"elicit-harness {harness.__version__}\n"


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(harness, name).__doc__ for name in dir(harness))


def test_ray_without_its_extra_says_how_to_install_it(desk, monkeypatch):
    desk.write(1)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(harness.InputError, match=r"\[ray\]"):
        desk.run(ray="local")
