import re

import pytest

import harness
from tests.running.bench import ONE_MODEL

MISTAKES = [
    ({"top": "repeat = 2"}, "line 1, repeat: unknown key 'repeat'. Did you mean 'repeats'?"),
    ({"top": "repeats = 0"}, "repeats: expected a whole number >= 1"),
    ({"top": 'budget_usd = "25"'}, "budget_usd: expected a number, got text in quotes"),
    ({"top": "budget_usd = nan"}, "budget_usd"),
    ({"top": "budget_usd = 1,000"}, "not valid TOML"),
    ({"top": "x = " + "[" * 5000}, "too deeply"),
    ({"top": "#" * 1_000_001}, "larger than"),
    ({"top": "repeats = 100_000_000"}, "Split the spec"),
    ({"top": "budget_usd = 5"}, "the price of lab/a is unknown"),
    ({"provider": "budget_usd = 5"}, "Move it above the first [heading]"),
    ({"top": "batch = true"}, "Move it under [providers.NAME]."),
    ({"top": "sample = 5"}, "Move it under [[questions]] or under [[models]]."),
    ({"models": f'{ONE_MODEL}\nsystem = "Hi"'}, "Move it under [prompt] or under [prompts.NAME]."),
    ({"models": '[[models]]\nname = "lab/a"'}, "unknown key 'name'. The key 'id' is missing."),
    ({"models": f'{ONE_MODEL}\nid = "lab/b"'}, "needs a [[heading]] of its own"),
    ({"models": '[[models]]\nid = "lab/a "'}, "with no spaces"),
    ({"provider": "[providers.lab]"}, "A heading is repeated"),
    ({"provider": "[[providers.openai]]"}, "[one bracket]"),
    ({"provider": "rpm: 5"}, "Write key = value"),
    ({"provider": '[[questions]]\nfile = "data\\new.csv"'}, "Write paths with /"),
    ({"provider": '[prompt]\ntemplate = "{question}\nMore."'}, "three quotes"),
    ({"provider": '[prompt]\ntemplate = "{{question}}"'}, "Write {question}."),
    ({"provider": "rpm = 0"}, "line 8, providers.lab.rpm"),
    ({"provider": "RPM = 10"}, "Did you mean 'rpm'?"),
    ({"provider": 'api = "mesages"'}, "Did you mean 'messages'?"),
    ({"provider": "price = { input = 1 }"}, "providers.lab.price: the key 'output' is missing"),
    ({"provider": "batch = true"}, "no batch API"),
    ({"provider": "[providers.antropic]\nrpm = 5"}, "Did you mean 'anthropic'?"),
    (
        {"provider": '[[questions]]\nbank = "nhanez"'},
        "questions[2].bank: there is no bank 'nhanez'. Did you mean",
    ),
    ({"provider": '[[questions]]\nfile = "gone.csv"'}, "there is no file"),
    ({"provider": '[[questions]]\nfile = "q.csv"'}, "already has a question 'q0'"),
    ({"provider": '[[questions]]\nfile = "q.csv"\ndataset = "again"'}, "make the same prompt"),
    ({"provider": '[prompt]\ntemplate = "{question} It is {truth}"'}, "truths never reach a prompt"),
    ({"provider": '[prompt]\ntemplate = "{questoin}"'}, "Did you mean 'question'?"),
    ({"provider": '[prompt]\ntemplate = "Guess."'}, "must hold {question}"),
    ({"provider": "[prompts.a]\n[prompts.b]"}, "lab/a+a and lab/a+b would send the same requests"),
    ({"url": "127.0.0.1:8000"}, "must be an address"),
    ({"url": "http://127.0.0.1:1/v1/chat/completions"}, "names an endpoint"),
    ({"models": '[models]\nid = "lab/a"'}, "[[two brackets]]"),
    ({"models": '[[models]]\nid = "gpt-5.2"'}, "provider/model"),
    ({"models": '[[models]]\nid = "lap/a"'}, "Did you mean 'lab'?"),
    ({"models": f"{ONE_MODEL}\n{ONE_MODEL}"}, "line 7, models[2].id: the arm lab/a is listed twice"),
    ({"models": f'{ONE_MODEL}\n{ONE_MODEL}\nefort = ["low"]'}, "line 8, models[2].efort"),
    ({"models": '[[models]]\nid = "deepseek/deepseek-flash"\nefforts = ["medium"]'}, "low, high, max"),
    ({"models": '[[models]]\nid = "local/a/b"\nefforts = ["high"]'}, "does not think"),
    ({"models": '[[models]]\nid = "local/a/b"\nweb_search = true'}, "models[1].web_search"),
]


@pytest.mark.parametrize(("change", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named_before_any_call(desk, change, message):
    desk.write(3, **change)
    with pytest.raises(harness.InputError, match=re.escape(message)):
        harness.dry_run(desk.spec)


def test_the_command_exits_2_and_leaves_nothing(bench, cli):
    bench.write(3, top="sead = 1")
    assert "spec.toml, line 1, sead" in cli("run", "spec.toml", status=2).stderr
    assert not bench.requests()
    assert not bench.folder.exists()


@pytest.mark.parametrize(
    "change",
    [
        {"provider": 'api_key_env = "sk-proj-Planted123"'},
        {"provider": "api_key = sk-proj-Planted123"},
        {"url": "http://me:Planted123@127.0.0.1:1/v1"},
        {"url": "http://127.0.0.1:1/v1?key=Planted123"},
    ],
)
def test_a_key_in_the_spec_is_refused_without_being_quoted(desk, change):
    desk.write(3, **change)
    with pytest.raises(harness.InputError) as caught:
        harness.dry_run(desk.spec)
    assert "Planted" not in str(caught.value)


def test_a_spec_saved_on_windows_reads_the_same(desk):
    desk.write(3)
    plain = harness.dry_run(desk.spec)
    desk.spec.write_bytes(b"\xef\xbb\xbf" + desk.spec.read_bytes().replace(b"\n", b"\r\n"))
    assert harness.dry_run(desk.spec).arms == plain.arms


def test_every_setting_that_changes_a_request_shows_in_the_label(desk):
    models = [
        'efforts = ["low", "high"]',
        "temperature = 0.5",
        "structured = true",
        "max_output_tokens = 100",
        "max_output_tokens = 200",
        'label = "mine"\ntemperature = 1',
    ]
    desk.write(1, models="\n".join(f"{ONE_MODEL}\n{settings}" for settings in models))
    assert [arm.label for arm in harness.dry_run(desk.spec).arms] == [
        *("lab/a@low", "lab/a@high", "lab/a+t0.5", "lab/a+json", "lab/a+cap100", "lab/a+cap200", "mine+t1"),
    ]


def test_prompts_are_arms_and_user_text_stays_text(bench):
    question = 'How {unit} heavy is "x" \\ @@the-prompt-goes-here@@ \u2028é?'
    quoted = question.replace('"', '""')
    (bench.path / "q.csv").write_text(f'question,unit,truth\n"{quoted}",kg,987.5\n', encoding="utf-8")
    bench.write(
        provider="""
        [prompt]
        system = "Be brief."
        [prompts.default]
        [prompts.shown]
        template = '{question} ({unit}) as {"value": 1}'
        examples = [{ question = "Two?", unit = "m", value = 2, lower = 1.5, upper = 3 }]
        """
    )
    bench.run()
    default, shown = sorted(
        ([m["content"] for m in call["messages"]] for call in bench.server.calls()), key=len
    )
    asked = "Provide the estimate in kg and a 95% confidence interval as three numbers: value, lower, upper."
    assert default == ["Be brief.", f"{question} {asked}"]
    assert shown == [
        *("Be brief.", 'Two? (m) as {"value": 1}', "value: 2, lower: 1.5, upper: 3"),
        f'{question} (kg) as {{"value": 1}}',
    ]
    assert bench.table()["arm"].to_list() == ["lab/a", "lab/a+shown"]
