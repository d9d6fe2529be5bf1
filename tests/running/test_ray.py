"""A real Ray cluster of two nodes. Run under .ci/offline: Ray probes outside addresses."""

import re
import tempfile
from pathlib import Path

import psutil
import pytest

import harness
from tests.offline import is_offline
from tests.running.bench import ONE_MODEL, TWO_MODELS, wait_until
from tests.running.test_limits import most_within

pytestmark = pytest.mark.ray
KEY = "sk-ray-Planted-0123456789"


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    assert is_offline(), "run these under .ci/offline"
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")


@pytest.fixture
def cluster(offline):
    from ray.cluster_utils import Cluster

    made = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    made.second = made.add_node(num_cpus=1)
    yield made
    made.shutdown()


def has_connections_to(node, port):
    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    workers = {worker.pid for worker in raylet.children(recursive=True)}
    return any(
        link.pid in workers and link.raddr and link.raddr.port == port for link in psutil.net_connections()
    )


def test_a_lost_node_loses_nothing_and_the_table_is_the_same_as_without_ray(bench, cluster, monkeypatch):
    monkeypatch.setenv("LAB_API_KEY", KEY)
    bench.server.behave(latency=2, key=KEY)
    bench.write(1500, models=TWO_MODELS, provider='concurrency = 400\napi_key_env = "LAB_API_KEY"')
    process = bench.start("--ray", cluster.address)
    wait_until(lambda: bench.requests() > 700 and has_connections_to(cluster.second, bench.server.port), 120)
    cluster.remove_node(cluster.second, allow_graceful=False)
    assert process.wait(180) == 0, bench.printed()
    bench.assert_answered_once(3000)
    lost = [event for event in bench.events("failure") if "Ray worker" in event["failure"]["message"]]
    assert bench.paid_twice() <= len(lost) <= 400
    assert lost

    bench.server.behave(key=KEY)
    plain = harness.run(bench.spec, bench.path / "plain", progress=False)
    differ = ["latency_s", "cost_usd"]
    assert bench.table().drop(differ).equals(harness.load_answers(plain.folder).table.drop(differ))
    logs = [path for path in Path(cluster.head_node.get_logs_dir_path()).rglob("*") if path.is_file()]
    assert logs
    assert not [path for path in logs if b"Planted" in path.read_bytes()]


def test_the_rate_and_the_budget_hold_across_workers_and_a_run_moves_on_and_off_ray(bench, cluster):
    bench.server.behave(latency=2.5, output_tokens=100)
    models = f"{ONE_MODEL}\nmax_output_tokens = 100"
    provider = "concurrency = 400\nprice = { input = 0, output = 100 }"
    bench.write(1000, top="budget_usd = 8.005", models=models, provider=f"{provider}\nrpm = 6000")
    bench.run(limit=10)
    assert bench.start("--ray", cluster.address).wait(120) == 1
    assert "budget" in bench.printed()
    assert bench.requests() == 800
    assert most_within(bench.server.calls(), 2) <= 260

    bench.write(models=models, provider=provider)
    driver = bench.start("--ray", cluster.address)
    wait_until(lambda: bench.requests() > 800, 120)
    driver.kill()
    driver.wait()
    bench.server.behave()
    assert bench.run().finished
    bench.assert_answered_once(1000)


def test_local_starts_a_cluster_of_its_own_that_logs_no_key(bench, cli):
    bench.write(20, provider='api_key_env = "LAB_API_KEY"')
    (bench.path / "providers.py").write_text("raise SystemExit", encoding="utf-8")
    with tempfile.TemporaryDirectory() as logs:  # short, since Ray keeps its sockets there
        cli("run", "spec.toml", "--ray", "local", "--no-report", env={"LAB_API_KEY": KEY, "RAY_TMPDIR": logs})
        written = b"".join(path.read_bytes() for path in Path(logs).rglob("*") if path.is_file())
    bench.assert_answered_once(20)
    assert b"raylet" in written
    assert b"Planted" not in written


def test_local_models_run_on_the_workers(bench, cluster, cli):
    bench.write(12, models='[[models]]\nid = "local/HuggingFaceTB/SmolLM2-135M-Instruct"')
    cli("run", "spec.toml", "--ray", cluster.address, "--no-report")
    plain = harness.run(bench.spec, bench.path / "plain", progress=False)
    assert bench.table()["text"].equals(harness.load_answers(plain.folder).table["text"])


def test_a_node_with_another_version_is_named(bench, cluster, monkeypatch):
    bench.write(2)
    monkeypatch.setattr("harness.engine.cluster.__version__", "9.9")
    with pytest.raises(harness.InputError, match=re.escape(f"has elicit-harness {harness.__version__}")):
        bench.run(ray=cluster.address)
    assert not bench.requests()


@pytest.mark.parametrize(
    ("address", "message"), [("127.0.0.1:1", "No Ray cluster answers"), ("head", "host:port")]
)
def test_a_cluster_that_cannot_be_reached_is_a_clear_error(bench, cli, address, message):
    bench.write(2)
    assert message in cli("run", "spec.toml", "--ray", address, status=2).stderr
