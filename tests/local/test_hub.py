"""Downloads, from a loopback server that speaks as much of the hub's protocol as its client needs."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from providers.local.files import resolve_revision
from providers.types import Unsupported
from tests.local.tiny import CONFIG, answer, prepared, write_model, write_reciter

MODEL = "lab/tiny"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        if MODEL not in self.path:
            return self.send(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        if self.path.startswith("/api/"):
            files = [{"rfilename": path.name} for path in hub.folder.iterdir()]
            return self.send(
                200, json.dumps({"id": MODEL, "sha": hub.commit, "siblings": files}).encode(), {}
            )
        content = (hub.folder / name).read_bytes()
        hub.fetched += [name] * (self.command == "GET")
        headers = {"X-Repo-Commit": hub.commit, "ETag": hashlib.sha256(content).hexdigest()}
        return self.send(200, content, headers, stall=name == hub.stalled)

    do_HEAD = do_GET

    def send(self, status, content, headers, stall=False):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[:1000] if stall else content)
            if stall:
                self.rfile.read(1)  # until the client is gone

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch, cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.commit, server.fetched, server.stalled = tmp_path / "hub", "a" * 40, [], None
        address = f"http://127.0.0.1:{server.server_port}"
        settings = {  # the client read these from the environment when it was imported
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        server.environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        server.environment |= {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hf")}
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_model_is_fetched_once_with_progress_and_then_needs_no_hub(hub, cache, capsys, monkeypatch):
    monkeypatch.setattr("providers.local.hub._LARGE_FILE_BYTES", 100_000)
    write_reciter(hub.folder, b" 42\n")
    prepared(MODEL)
    assert "100%" in capsys.readouterr().err
    assert not list(cache.rglob("*.safetensors"))
    hub.shutdown()
    hub.server_close()
    assert answer(prepared(MODEL)) == "value: 42"
    assert capsys.readouterr() == ("", "")
    with pytest.raises(Unsupported, match="from the hub failed"):
        resolve_revision("lab/never-seen")


def test_a_new_commit_is_a_new_model(hub):
    write_reciter(hub.folder, b" 42\n")
    assert answer(prepared(MODEL)) == "value: 42"
    write_reciter(hub.folder, b" 57\n")
    hub.commit = "b" * 40
    assert resolve_revision(MODEL) == hub.commit
    assert answer(prepared(MODEL)) == "value: 57"


@pytest.mark.parametrize("options", [{"config": CONFIG | {"model_type": "qwen2"}}, {"template": None}])
def test_a_refusal_comes_before_the_weights_are_fetched(hub, options):
    write_model(hub.folder, **options)
    with pytest.raises(Unsupported, match=r"architecture|template"):
        prepared(MODEL)
    assert "config.json" in hub.fetched
    assert "model.safetensors" not in hub.fetched


@pytest.mark.parametrize("model", ["lab/unknown", "not/a/hub id"])
def test_an_unknown_model_is_refused(hub, model):
    with pytest.raises(Unsupported, match="neither a folder nor"):
        resolve_revision(model)


def test_a_killed_download_keeps_its_whole_files_and_finishes_next_time(hub, cache, tmp_path):
    write_model(hub.folder, shards=2)
    hub.stalled = "part-1.safetensors"
    code = f"from tests.local.tiny import prepared; prepared({MODEL!r})"
    with subprocess.Popen([sys.executable, "-c", code], env=hub.environment) as process:
        while hub.stalled not in hub.fetched:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert list(cache.rglob("*.incomplete"))
    hub.stalled, hub.fetched = None, []

    assert answer(prepared(MODEL)) == answer(prepared(write_model(tmp_path / "whole")))
    assert hub.fetched == ["part-1.safetensors"]
    assert not list(cache.rglob("*.incomplete"))
