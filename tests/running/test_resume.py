import json
import shutil

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.answers.parse import Reading
from harness.prompts import DEFAULT_TEMPLATES
from tests.running.bench import ONE_MODEL, TWO_MODELS
from tests.servers.chat import ChatServer


def test_a_finished_run_makes_no_call_appends_nothing_and_needs_no_key(bench, monkeypatch):
    bench.write(20, provider='api_key_env = "LAB_API_KEY"')
    monkeypatch.setenv("LAB_API_KEY", "a-key-of-some-length")
    assert bench.run().finished
    log = bench.log.read_bytes()
    monkeypatch.delenv("LAB_API_KEY")
    assert bench.run().finished
    assert (bench.requests(), bench.log.read_bytes()) == (20, log)


def test_order_limits_prices_and_truths_cost_no_call(bench):
    bench.write(10, models=TWO_MODELS)
    bench.run()
    bench.questions(reversed(range(10)), truth=7)
    reordered = '[[models]]\nid = "lab/b"\n[[models]]\nid = "lab/a"\nlabel = "first"'
    bench.write(
        top="seed = 4", models=reordered, provider="rpm = 5\nstream = true\nprice = {input = 0, output = 1e6}"
    )
    table = harness.load_answers(bench.spec).table
    assert (set(table["truth"]), set(table["cost_usd"]), set(bench.table()["truth"])) == ({7}, {12}, {50})
    assert bench.run().spent_usd == 20 * 12
    assert bench.requests() == 20


def test_more_repeats_ask_only_the_new_ones(bench):
    bench.write(4, top="repeats = 3")
    bench.run()
    bench.write(top="repeats = 5")
    bench.run()
    assert bench.requests() == 20
    bench.assert_answered_once(20)


@pytest.mark.parametrize("edit", ["temperature = 0.3", '[prompt]\ntemplate = "Well? {question}"'])
def test_an_edited_request_is_asked_anew_and_the_old_answers_are_kept(bench, edit):
    bench.write(5)
    bench.run()
    bench.write(models=f"{ONE_MODEL}\n{edit}")
    assert "no longer uses 5 stored" in bench.run().notes[0]
    assert (bench.requests(), bench.table().height) == (10, 5)
    bench.write()
    bench.run()
    assert bench.requests() == 10


def test_an_upgrade_of_defaults_prompts_and_banks_makes_no_call(bench, monkeypatch):
    bench.write(3, provider='[[questions]]\nbank = "nhanes"\nsample = 4')
    bench.run()
    monkeypatch.setitem(DEFAULT_TEMPLATES, "percent", "New: {question}")
    monkeypatch.setattr("harness.spec.load.bank_prompts", lambda _: {"percent": "New: {question}"})
    monkeypatch.setattr("harness.spec.load.load_bank", lambda _: harness.load_bank("bigfive"))
    monkeypatch.setattr("providers.request._dialogue", lambda _, __, ___, said: {"new": said.prompt})
    assert bench.run().finished
    assert bench.requests() == 7
    assert '"new":' in harness.dry_run(bench.spec, bench.path / "fresh").arms[0].request


def test_a_sample_is_shared_by_arms_and_survives_a_new_question(bench):
    bench.write(40, models=f'{ONE_MODEL}\nsample = 5\n[[models]]\nid = "lab/b"\nsample = 5')
    bench.run()
    asked = bench.table().group_by("arm", "dataset").agg("question_id")
    assert asked["question_id"].list.len().to_list() == [5] * 4
    assert bench.table()["question_id"].n_unique() == 10
    bench.questions(range(41))
    bench.run()
    assert bench.requests() <= 22


def test_a_limit_keeps_arms_on_the_same_questions_across_datasets(bench):
    bench.write(30, models=TWO_MODELS)
    assert not bench.run(limit=12).finished
    asked = bench.table().group_by("dataset", "question_id").len()
    assert asked["len"].to_list() == [2] * 6
    assert asked["dataset"].value_counts()["count"].to_list() == [3, 3]
    assert bench.run(limit=48).finished


def test_a_rehearsal_never_passes_for_another_service(bench):
    bench.write(4)
    bench.run()
    with ChatServer() as other:
        bench.write(url=other.url)
        with pytest.raises(harness.InputError, match="--same-service"):
            bench.run()
        assert bench.server.url in harness.load_answers(bench.spec).notes[0]
        bench.run(same_service=True)
        bench.questions(range(5))
        assert bench.run().finished
        assert other.counts()["requests"] == 1


def test_a_mistyped_address_can_simply_be_corrected(bench):
    bench.write(4, url="http://127.0.0.1:1/v1", provider="outage_s = 0.2")
    assert "Check the address" in bench.run().problems[0]
    bench.write()
    assert bench.run().finished


def _tear(folder):
    log = folder / "log.jsonl"
    log.write_bytes(log.read_bytes()[:-30])


def _overwrite_the_middle(folder):
    with (folder / "log.jsonl").open("r+b") as log:
        log.seek(len(log.readline() + log.readline()) + 20)
        log.write(b"\0\xff" * 5)


def _drop_a_line(folder):
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "log.jsonl").write_bytes(b"".join(lines[:3] + lines[4:]))


def _drop_the_last_newline(folder):
    (folder / "log.jsonl").write_bytes((folder / "log.jsonl").read_bytes()[:-1])


def _keep_only_the_log(folder):
    for path in folder.iterdir():
        if path.name != "log.jsonl":
            path.unlink()


@pytest.mark.parametrize(
    ("damage", "lost", "report"),
    [
        (_tear, 1, "line 10"),
        (_overwrite_the_middle, 1, "line 3"),
        (_drop_a_line, 1, "rebuilt"),
        (_drop_the_last_newline, 0, "rebuilt"),
        (_keep_only_the_log, 0, "rebuilt"),
        (lambda folder: (folder / "checkpoint.json").write_text("{", encoding="utf-8"), 0, "rebuilt"),
    ],
)
def test_damage_costs_only_the_calls_concerned_and_is_reported(bench, damage, lost, report):
    bench.write(10)
    bench.run()
    damage(bench.folder)
    before = bench.log.read_bytes()
    assert report in " ".join(bench.run().notes)
    bench.questions(range(11))
    assert bench.run().finished
    assert bench.requests() == 11 + lost
    assert bench.log.read_bytes().startswith(before)
    bench.assert_answered_once(11)


def test_an_old_checkpoint_costs_no_call(bench):
    bench.write(10)
    bench.run(limit=3)
    old = (bench.folder / "checkpoint.json").read_bytes()
    bench.run()
    (bench.folder / "checkpoint.json").write_bytes(old)
    assert harness.status(bench.folder).done == 10
    assert bench.run().finished
    assert bench.requests() == 10


def test_the_log_reader_survives_any_damage(bench):
    bench.write(6)
    bench.run()
    whole = bench.log.read_bytes()

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.integers(0, len(whole) - 1), st.binary(min_size=1, max_size=30) | st.just(b"[" * 100_000))
    def survives(at, junk):
        bench.log.write_bytes(whole[:at] + junk + whole[at + 1 :])
        try:
            assert bench.table().height >= 4
        except harness.InputError as error:
            assert "newer" in str(error)

    survives()


def test_a_newer_format_is_refused_rather_than_asked_again(bench):
    bench.write(2)
    bench.run()
    with bench.log.open("a", encoding="utf-8") as log:
        log.write(json.dumps({"v": 2, "type": "novel"}) + "\n")
    with pytest.raises(harness.InputError, match=r"line 3.*newer"):
        bench.run()


def test_unicode_line_separators_stay_inside_their_line(bench):
    bench.server.behave(text="Well\u2028then\u0085\r\n40, 30, 50")
    bench.write(3)
    bench.run()
    assert bench.table().select("text", "value").unique().rows() == [
        ("Well\u2028then\u0085\r\n40, 30, 50", 40)
    ]


def test_a_folder_is_analysed_alone_anywhere(bench, tmp_path_factory, cli):
    bench.write(5)
    bench.run()
    expected = bench.table()
    moved = shutil.move(bench.folder, tmp_path_factory.mktemp("elsewhere"))
    bench.spec.unlink()
    (bench.path / "q.csv").unlink()
    cli("export", moved, "--out", "answers.parquet")
    assert pl.read_parquet(bench.path / "answers.parquet").equals(expected)
    assert "Finished: 5 of 5" in cli("status", moved).stdout


def test_prose_is_read_once_and_again_only_when_its_reading_could_differ(bench, monkeypatch):
    bench.server.behave(
        text="Surveys suggest a rise.\n\nMy estimate is 140, with a 95% interval of 120 to 160."
    )
    bench.write(1)
    bench.run()
    growth = "id,question,kind,max\nq0,What share of group <0> agrees?,percent,500"
    (bench.path / "q.csv").write_text(growth, encoding="utf-8")
    assert harness.load_answers(bench.spec).table["value"].to_list() == [140]
    monkeypatch.setattr("harness.answers.memo.parse_reply", lambda *_: Reading("declined", "a better parser"))
    assert bench.table()["reason"].to_list() == ["value outside the possible range"]
    monkeypatch.setattr("harness.answers.memo._parser_check", lambda: 1)
    assert bench.table()["reason"].to_list() == ["a better parser"]
