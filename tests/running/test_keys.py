import pytest

import harness
from tests.running.bench import ONE_MODEL
from tests.servers.chat import ChatServer

KEY = "sk-live-Zq81PlantedKeyM4x7Wv0TailEnd"
KEYED = 'api_key_env = "LAB_API_KEY"'


def test_a_planted_key_is_in_no_file_or_output_after_a_run_full_of_errors(bench, cli):
    faults = ["500", "503", "too_long", "bad_request", "echo_key", "garbage", "no_model"]
    bench.server.behave(key=KEY, marked={f"<{at}>": fault for at, fault in enumerate(faults)})
    bench.write(30, provider=f"{KEYED}\nattempts = 1")
    printed = [cli("run", "spec.toml", status=1, env={"LAB_API_KEY": KEY})]
    bench.server.behave(key="another")
    printed.append(cli("run", "spec.toml", "--no-report", status=1, env={"LAB_API_KEY": KEY}))
    printed.append(cli("status", "spec.toml"))
    harness.export(bench.folder, "answers.csv")
    assert {call["key"] for call in bench.server.calls()} == {KEY}
    assert (bench.folder / "report.html").exists()
    everything = "".join(done.stdout + done.stderr for done in printed).encode()
    everything += b"".join(path.read_bytes() for path in bench.path.rglob("*") if path.is_file())
    assert b"you sent [hidden]" in everything
    assert not [piece for piece in (KEY[:9], "Planted", KEY[-7:], "****lEnd") if piece.encode() in everything]


def test_a_missing_key_is_named_before_any_call(bench):
    models = f'{ONE_MODEL}\n[[models]]\nid = "anthropic/claude-haiku-4-5"'
    bench.write(3, models=models, provider=f'[providers.anthropic]\nbase_url = "{bench.server.url}"')
    with pytest.raises(harness.InputError, match="ANTHROPIC_API_KEY"):
        bench.run()
    assert not bench.requests()


def test_a_key_comes_from_the_dotenv_file_and_goes_only_to_its_provider(bench, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-these-servers")
    (bench.path / ".env").write_bytes(f'\ufeffLAB_API_KEY="{KEY}"\r\n'.encode())
    with ChatServer() as other:
        provider = f'{KEYED}\n[providers.other]\nlike = "deepseek"\nbase_url = "{other.url}"'
        bench.write(2, models=f'{ONE_MODEL}\n[[models]]\nid = "other/a"', provider=provider)
        bench.run()
        assert [{call["key"] for call in server.calls()} for server in (bench.server, other)] == [{KEY}, {""}]


def test_a_redirect_is_not_followed(bench, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    with ChatServer() as elsewhere:
        bench.server.behave(chances={f"{elsewhere.url}/chat/completions": 1})
        bench.write(3, provider=KEYED)
        assert not bench.run().finished
        assert not elsewhere.counts()["requests"]


def test_the_proxy_variables_are_followed(bench, monkeypatch):
    with ChatServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy.port}")
        bench.write(4)
        bench.run(limit=3)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        bench.run()
        assert (proxy.counts()["requests"], bench.requests()) == (3, 1)
