import pytest


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty model cache, in place of the user's."""
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
