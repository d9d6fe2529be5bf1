import pytest

from tests.servers.vendors import serve


@pytest.fixture
def server():
    with serve() as running:
        yield running
