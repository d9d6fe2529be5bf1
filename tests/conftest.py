import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.servers.chat import ChatServer

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    """A developer's keys, addresses and proxies must never reach a test."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_BASE_URL", "_API_BASE", "_PROXY")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data, which the project does not ship."""
    if not (folder := os.environ.get("HARNESS_REFERENCE")):
        pytest.skip("HARNESS_REFERENCE does not name the folder of reference data")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in `tmp_path` and checks its exit status, unless `status` is None."""

    def run(*arguments, status=0, env=None, timeout=120, **options):
        done = subprocess.run(
            [sys.executable, "-m", "harness", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def chat_server():
    """A loopback chat server with `.url`, `.behave(...)`, `.counts()` and `.calls()`."""
    with ChatServer() as server:
        yield server
