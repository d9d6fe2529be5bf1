from types import SimpleNamespace

import pytest

from tests.running.bench import Bench


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A bench with no chat server behind it."""
    monkeypatch.chdir(tmp_path)
    made = Bench(tmp_path, SimpleNamespace(url="http://127.0.0.1:1/v1"))
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


@pytest.fixture
def bench(desk, chat_server):
    desk.server = chat_server
    return desk
