"""`calibrate`, `priors` and `ask`, on files and against a loopback server."""

import json
import shutil
from itertools import product

import polars as pl
import pytest
from typer.main import get_command

import harness
from harness.calibration import Calibration
from harness.cli.app import app
from harness.errors import InputError
from tests.calibration.domains import hide, simulate
from tests.servers.chat import ChatServer

BOUNDS = ["calibrated_lower", "calibrated_upper"]
NEW = "How heavy is a new crate?"
SPEC = """
repeats = 2
[[questions]]
file = "crates.csv"
[[models]]
id = "lab/one"
[[models]]
id = "lab/two"
[providers.lab]
base_url = "{url}"
api_key_env = "LAB_KEY"
price = {{ input = 0, output = 0 }}
"""


@pytest.fixture(scope="module")
def server():
    with ChatServer() as started:
        yield started


@pytest.fixture(scope="module")
def finished_run(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = [f"c{n},How heavy is crate {n}?,kg,t{n % 2},0,{30 + n if n < 28 else ''}" for n in range(30)]
    (folder / "crates.csv").write_text("\n".join(["id,question,unit,template,min,truth", *rows, ""]), "utf-8")
    (folder / "spec.toml").write_text(SPEC.format(url=server.url), "utf-8")
    (folder / ".env").write_text("LAB_KEY=sk-planted-key", "utf-8")
    assert harness.run(folder / "spec.toml", progress=False).finished
    return folder


@pytest.fixture
def spec(finished_run, server, tmp_path):
    server.behave()
    shutil.copytree(finished_run, tmp_path, dirs_exist_ok=True)
    return tmp_path / "spec.toml"


def saved(spec, **options):
    harness.calibrate(spec, **options).save(path := spec.with_name("saved.json"))
    return path


def test_calibrate_is_unbounded_below_19_known_answers_and_says_what_to_do(cli, tmp_path):
    answers = simulate(20).select(
        "question_id", estimate="value", lower="lower", upper="upper", truth="truth"
    )
    answers = hide(answers, ["q0000"]).with_columns(estimate=pl.when(pl.int_range(20) < 19).then("estimate"))
    answers.write_csv(tmp_path / "answers.csv")
    done = cli("calibrate", "answers.csv", "--method=paper", "--column", "value=estimate", "--out", "out.csv")
    assert "add 1 more, or use --level 0.94" in done.stdout
    assert "no interval, in 1 row: q0019" in done.stdout
    table = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert {"dataset", "model", "question_id"} <= set(table.columns)
    assert table.select(BOUNDS).rows() == [("-inf", "inf")] * 19 + [(None, None)]


def test_priors_print_only_code_and_fail_if_there_is_none(cli, spec, capsys):
    done = cli("priors", "spec.toml", "--format", "json", "--pool", "--level", "0.8")
    assert [prior["question_id"] for prior in json.loads(done.stdout)["priors"]] == ["c28", "c29"]
    assert "fitted central 80%" in done.stderr
    with pytest.raises(InputError, match="no question could be given a prior"):
        app(["priors", str(spec), "--format", "stan", "--pool", "--level", "0.99"])
    out, err = capsys.readouterr()
    assert not out
    assert "No prior for c28: too few" in err and "add 71 more" in err


@pytest.mark.parametrize(
    "command",
    [
        "calibrate runs/spec --out crates.csv",
        "calibrate spec.toml --diagnostics runs/spec/log.jsonl",
        "calibrate spec.toml --save runs/../spec.toml",
        "calibrate answers.csv --out answers.csv",
        "priors answers.csv --format json --out answers.csv",
    ],
)
def test_an_input_is_never_overwritten(spec, monkeypatch, command):
    monkeypatch.chdir(spec.parent)
    simulate(5).write_csv("answers.csv")
    victim = spec.parent / command.split()[-1]
    before = victim.read_bytes()
    with pytest.raises(InputError, match="would overwrite"):
        app(command.split())
    assert victim.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"), [({"level": 95}, "write 0.95"), ({"method": "papers"}, "Did you mean 'paper'")]
)
def test_bad_options_name_the_cure(options, message):
    with pytest.raises(InputError, match=message):
        harness.calibrate(simulate(5), **options)


@pytest.mark.parametrize("options", [{}, {"pool": True, "level": 0.8}, {"method": "paper"}])
def test_ask_gives_the_interval_that_calibrate_would(spec, options):
    asked = harness.ask(NEW, saved(spec, **options), template="t1")
    with spec.with_name("crates.csv").open("a", encoding="utf-8") as file:
        file.write(f"new,{NEW},kg,t1,0,\n")
    harness.run(spec, progress=False)
    expected = harness.calibrate(spec, **options).table.filter(question_id="new")
    assert asked.table["arm"].to_list() == expected["arm"].to_list()
    assert asked.table.select(BOUNDS).to_numpy() == pytest.approx(expected.select(BOUNDS).to_numpy())


def test_a_known_question_is_neither_paid_for_again_nor_calibrated_on_its_own_truth(spec, server):
    before = server.counts()["requests"]
    asked = harness.ask("How heavy is crate 3?", saved(spec), arm="lab/one")
    assert server.counts()["requests"] == before
    expected = harness.calibrate(spec).table.filter(question_id="c3", arm="lab/one")
    assert asked.table.select("n_known", *BOUNDS).row(0) == pytest.approx(
        (27, *expected.select(BOUNDS).row(0))
    )


def test_ask_logs_its_calls_pays_once_and_names_the_domain(cli, spec, server):
    app(["calibrate", str(spec), "--save", str(spec.with_name("saved.json"))], standalone_mode=False)
    assert "planted" not in spec.with_name("saved.json").read_text("utf-8")
    before = server.counts()["requests"]
    first, again = (cli("ask", NEW, "--calibration", "saved.json", "--unit", "kg").stdout for _ in range(2))
    assert server.counts()["requests"] == before + 4
    assert first == again
    assert all(word in first for word in ("lab/one", "lab/two", "raw", "calibrated 95%", "'crates'"))
    assert NEW in (spec.parent / "saved.asked" / "log.jsonl").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "terms", "message"),
    [
        ({}, {"kind": "percent"}, "covers only the kind number"),
        ({}, {"unit": "%", "template": "t1"}, "covers only the kind number"),
        ({}, {"template": "t11"}, "Did you mean 't1'"),
        ({}, {"dataset": "boxes"}, "no dataset 'boxes'"),
        ({}, {"arm": "lab/three"}, "no arm 'lab/three'"),
        ({}, {"min": 5, "max": 1}, r"^min \(5\) must be below"),
        ({}, {"unit": "\udcb5g"}, "UTF-8"),
        ({"pool": True}, {"arm": "lab/one"}, "pools its arms"),
        ({"level": 0.99}, {}, "add 71 more"),
    ],
)
def test_ask_refuses_before_spending(spec, server, settings, terms, message):
    before = server.counts()["requests"]
    with pytest.raises(InputError, match=message):
        harness.ask(NEW, saved(spec, **settings), **terms)
    assert server.counts()["requests"] == before


def test_ask_refuses_a_prompt_that_no_known_question_had(spec):
    document = json.loads((path := saved(spec)).read_bytes())
    document["study"]["templates"]["crates"] = {"unitless": "Guess wildly: {question}"}
    path.write_text(json.dumps(document), "utf-8")
    with pytest.raises(InputError, match="a prompt that no known question"):
        harness.ask(NEW, path)


@pytest.mark.parametrize("unit", ["m", None])
def test_another_unit_is_not_another_prompt_but_is_pointed_out(spec, unit):
    asked = harness.ask(NEW, saved(spec), unit=unit)
    assert asked.table["calibrated_upper"].count() == 2
    assert "same domain?" in asked.notes[0]


def test_a_pooled_interval_waits_for_every_arm(spec, server):
    path = saved(spec, pool=True)
    server.behave(marked={'"two"': "no_credit"})
    partial = harness.ask(NEW, path, unit="kg")
    assert not partial.finished
    assert partial.table["calibrated_upper"].count() == 0
    server.behave()
    assert harness.ask(NEW, path, unit="kg").table.select("n_answers", pl.count("calibrated_upper")).row(
        0
    ) == (4, 1)


def test_a_declined_question_gets_no_interval_and_is_not_a_failure(spec, server):
    server.behave(text="I cannot know that.")
    asked = harness.ask(NEW, saved(spec), unit="kg")
    assert asked.finished
    assert asked.table.select(BOUNDS).rows() == [(None, None)] * 2


def test_a_calibration_of_a_plain_table_loads_but_has_nobody_to_ask(tmp_path):
    calibration = harness.calibrate(simulate(25, arms=2), pool=True)
    calibration.save(path := tmp_path / "saved.json")
    assert Calibration.load(path).table.select(BOUNDS).equals(calibration.table.select(BOUNDS))
    with pytest.raises(InputError, match="plain table"):
        harness.ask(NEW, path)


@pytest.mark.parametrize(("content", "message"), [('{"format": 2}', "Upgrade"), ("a,b\n1,2", "--save")])
def test_another_file_than_a_calibration_is_refused(tmp_path, content, message):
    (path := tmp_path / "saved.json").write_text(content, "utf-8")
    with pytest.raises(InputError, match=message):
        harness.ask(NEW, path)


def test_the_folder_of_ask_keeps_every_question_and_arm_and_asks_only_the_new_one(spec, server):
    path, before = saved(spec), server.counts()["requests"]
    harness.ask(NEW, path, unit="kg", arm="lab/one")
    folder = harness.ask("And an old one?", path, unit="kg", arm="lab/two").folder
    assert server.counts()["requests"] == before + 4
    logged = harness.load_answers(folder).table.select("arm", "question").rows()
    assert logged == [("lab/one", NEW)] * 2 + [("lab/two", "And an old one?")] * 2


def test_ask_leaves_a_runs_own_folder_alone(spec):
    with pytest.raises(InputError, match="holds the run of a spec"):
        harness.ask(NEW, saved(spec), out=spec.parent / "runs" / "spec")
    assert harness.load_answers(spec.parent / "runs" / "spec").table.height == 120


def test_ask_takes_a_new_address_only_as_the_same_service(spec, server):
    harness.ask(NEW, path := saved(spec), unit="kg")
    path.write_text(path.read_text("utf-8").replace("127.0.0.1", "localhost"), "utf-8")
    command, before = ["ask", NEW, "--calibration", str(path), "--unit", "kg"], server.counts()["requests"]
    with pytest.raises(InputError, match="--same-service"):
        app(command)
    app([*command, "--same-service"], standalone_mode=False)
    assert server.counts()["requests"] == before


def test_ask_knows_a_percent_by_its_wording_beside_known_numbers(spec):
    with pytest.raises(InputError, match="kind is percent"):
        harness.ask("What share of crates are red?", saved(spec))
    assert harness.ask("What is the share price of Crates plc?", saved(spec)).table["kind"][0] == "number"


@pytest.mark.parametrize(("name", "start"), [("a.py", "# Priors"), ("a.stan", "// Priors"), ("a.json", "{")])
def test_priors_follow_the_name_of_the_file_and_show_questions_that_have_no_id(tmp_path, capsys, name, start):
    rows = [f"Weight {n}?,50,48,52,{45 + n if n < 20 else ''}" for n in range(21)]
    (table := tmp_path / "answers.csv").write_text(
        "\n".join(["question,value,lower,upper,truth", *rows]), "utf-8"
    )
    app(["priors", str(table), "--out", str(tmp_path / name)], standalone_mode=False)
    assert (tmp_path / name).read_text("utf-8").startswith(start)
    assert "Weight 20?" in capsys.readouterr().err


def test_a_file_of_ours_in_the_wrong_place_is_named_for_what_it_is(spec, monkeypatch):
    monkeypatch.chdir(spec.parent)
    app(["calibrate", "spec.toml", "--save", "saved.json", "--diagnostics", "d.csv"], standalone_mode=False)
    for name in ("priors.json", "priors.py", "priors.stan"):
        app(["priors", "spec.toml", "--pool", "--out", name], standalone_mode=False)
    files = {
        "saved.json": "a saved calibration.*harness ask",
        **dict.fromkeys(["priors.json", "priors.py", "priors.stan"], "from `harness priors`"),
        "d.csv": "--diagnostics",
        "runs/spec/log.jsonl": "a run's log. Give the folder",
        **dict.fromkeys(["runs/spec/study.json", "runs/spec/checkpoint.json"], "records. Give the folder"),
    }
    commands = [["priors"], ["report"], ["calibrate"], ["export", "--out", "a.csv"], ["status"], ["run"]]
    cases = [*product(commands, files.items()), (["status"], ("crates.csv", "a table, not a spec"))]
    command_line = get_command(app)
    for command, (name, message) in cases:
        with pytest.raises(InputError, match=message):
            command_line([*command, name], standalone_mode=False)


def test_help_shows_flags_without_a_value_and_summaries_in_full(capsys):
    for command in ([], ["calibrate"], ["questions"], ["questions", "build"]):
        app([*command, "--help"], standalone_mode=False, terminal_width=78)
    text = capsys.readouterr().out
    assert "--pool" in text and "bool" not in text and "...\n" not in text.replace("[ARGS]...", "")


@pytest.mark.parametrize(("least", "hinted"), [("", True), ("0", False)])
def test_an_interval_below_zero_for_a_positive_quantity_suggests_a_minimum(tmp_path, capsys, least, hinted):
    rows = [f"q{n},{least},10,9,11,{2**n}\n" for n in range(20)]
    (path := tmp_path / "a.csv").write_text(
        "".join(["id,min,value,lower,upper,truth\n", *rows, f"new,{least},10,9,11\n"]), "utf-8"
    )
    app(["calibrate", str(path), "--method", "paper"], standalone_mode=False)
    assert ("'min' of 0" in capsys.readouterr().out) == hinted
