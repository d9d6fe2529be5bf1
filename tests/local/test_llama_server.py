"""The wire formats against a real third-party server, which also checks the embedded model's arithmetic."""

import json
import socket
import subprocess
import time
from contextlib import suppress
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import polars as pl
import pytest

from providers.local.chat import Chat
from providers.local.files import resolve_revision
from providers.local.hub import Download
from providers.local.network import Network
from tests.local.oracle import softmax
from tests.local.tiny import prepared

pytestmark = pytest.mark.llama_server

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPEC = """
[[questions]]
bank = "nhanes"
sample = {sample}

[[models]]
id = "llama/smollm2"
temperature = 0
max_output_tokens = {cap}

[providers.llama]
api = "{api}"
base_url = "{base_url}"
stream = {stream}
price = {{ input = 0, output = 0 }}

[prompt]
system = "Reply with three numbers."
examples = [
    {{ question = "How many people live in Greenland?", value = 56000, lower = 42000, upper = 71000 }},
    {{ question = "What share of dry air is oxygen?", unit = "percent", value = 21, lower = 14, upper = 29 }},
    {{ question = "How tall is a giraffe?", unit = "metres", value = 5.2, lower = 4.1, upper = 6.4 }},
]
"""
PATHS = {"chat": "/v1", "responses": "/v1", "messages": ""}  # of base_url, as each vendor's SDK takes it


def call(url, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
        return json.load(response)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The address of a `llama-server`, from PATH, that runs MODEL at 16 bits."""
    from tests.local.gguf_file import write_gguf

    folder = tmp_path_factory.mktemp("llama")
    download = Download(MODEL, resolve_revision(MODEL), folder)
    download.description()
    download.weights()
    write_gguf(folder, folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = (
        f"-m model.gguf --host 127.0.0.1 --port {port} --offline --ctx-size 2048 --parallel 1 --threads 1"
    )
    with subprocess.Popen(["llama-server", *options.split()], cwd=folder) as process:
        try:
            wait_until_healthy(process, f"http://127.0.0.1:{port}")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def wait_until_healthy(process, address):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            return call(f"{address}/health")
        time.sleep(0.2)
    return pytest.fail("llama-server did not start")


@pytest.fixture
def ask(cli, tmp_path, server):
    def answers(api, stream, **settings):
        spec = SPEC.format(api=api, base_url=server + PATHS[api], stream=str(stream).lower(), **settings)
        (tmp_path / "spec.toml").write_text(spec, encoding="utf-8")
        cli("run", "spec.toml", "--no-report", timeout=600)
        cli("export", "spec.toml", "--out", "answers.parquet")
        return pl.read_parquet(tmp_path / "answers.parquet")

    return answers


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", PATHS)
def test_each_format_brings_triplets_and_usage(ask, api, stream):
    answers = ask(api, stream, cap=64, sample=3)
    assert answers.height == 3
    assert answers.filter(outcome="ok").height >= 2
    assert answers["text"].str.starts_with("value:").all()
    assert answers["input_tokens"].fill_null(0).is_between(200, 350).all()
    assert answers["output_tokens"].fill_null(0).is_between(10, 64).all()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", PATHS)
def test_a_reply_that_the_cap_cut_is_truncated(ask, api, stream):
    assert ask(api, stream, cap=16, sample=1)["outcome"].to_list() == ["truncated"]


def test_the_embedded_model_agrees_with_llama_cpp(server):
    folder = prepared(MODEL)
    messages = [{"role": "user", "content": "Give the mean BMI, in kg/m², of 2,300 adults in Côte d'Ivoire."}]
    text = call(f"{server}/apply-template", {"messages": messages})["prompt"]
    prompt = call(f"{server}/tokenize", {"content": text})["tokens"]
    assert Chat(folder).encode(messages, "") == prompt

    options = {"prompt": prompt, "n_predict": 40, "temperature": 0, "n_probs": 20}
    steps = call(f"{server}/completion", options)["completion_probabilities"]
    network = Network(folder)
    cache = network.new_cache(1, len(prompt) + len(steps))
    logits, distances = network.read(prompt, cache, 0), []
    for length, step in enumerate(steps, len(prompt) + 1):
        ours = softmax(logits)
        distances.append(
            sum(abs(ours[top["id"]] - np.exp(top["logprob"])) for top in step["top_logprobs"]) / 2
        )
        [logits] = network.step([[step["id"]]], cache, [length])
    assert len(distances) >= 10
    assert np.mean(distances) < 0.08
