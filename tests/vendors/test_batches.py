"""The batch steps against the simulated vendors."""

import time

import pytest

from providers.types import Failure, Reply
from providers.wires import batch_api, wire
from tests.servers.vendors import KEYS
from tests.vendors.helpers import call, drive, encoded, exchange, request_for, vendor_of

ARMS = [
    ("openai/gpt-5.2", {}),
    ("openai/gpt-5.2", {"api": "chat"}),
    ("anthropic/claude-opus-5-6", {}),
    ("gemini/gemini-3.8-flash", {}),
]


class Client:
    def __init__(self, server, model_id, settings):
        name, self.model = model_id.split("/")
        self.vendor, self.url, self.key = vendor_of(name, **settings), server.base_url(name), KEYS[name]
        self.api = batch_api(self.vendor.api)
        self.body = encoded(request_for(model_id, "low", settings).body)

    def send(self, request):
        headers = wire(self.vendor.api).headers(self.key) | self.vendor.headers | request.headers
        status, _, chunks = exchange(request.method, request.url, request.body, headers)
        assert status == 200, chunks
        return b"".join(chunks)

    def create(self, label, count):
        lines = [(f"line-{n}", self.body.replace(b"adults", b"adults aged %d" % n)) for n in range(count)]
        self.lines = dict(lines)
        return self.api.created(
            self.send(drive(self.api.prepare(self.url, self.model, label, lines), self.send))
        )

    def poll(self, batch_id):
        return drive(self.api.poll(self.url, batch_id), self.send)

    def find(self, label, count, since):
        return drive(self.api.find(self.url, label, count, since), self.send)


@pytest.fixture(params=ARMS, ids=str)
def client(server, request):
    return Client(server, *request.param)


def test_a_batch_gives_each_line_the_reply_of_a_direct_call(server, client):
    server.switches.hold_batches = True
    batch_id = client.create("first", 4)
    assert client.poll(batch_id) is None
    server.switches.hold_batches = False
    direct = {
        i: call(client.vendor.api, client.url, client.model, b, client.key) for i, b in client.lines.items()
    }
    assert client.poll(batch_id).lines == direct
    assert len({reply.text for reply in direct.values()}) == 4


def test_failed_and_expired_lines_can_be_asked_again_and_do_not_lose_the_rest(server, client):
    server.switches.omit_lines = server.switches.expire_lines = server.switches.fail_lines = 1
    lines = client.poll(client.create("first", 4)).lines
    assert sorted(lines) == ["line-1", "line-2", "line-3"]
    assert [lines["line-1"].verdict, lines["line-2"].verdict] == ["retry", "retry"]
    assert isinstance(lines["line-3"], Reply)


def test_a_batch_whose_create_call_was_cut_off_is_found_on_a_later_page(server, client):
    since = time.time()
    assert client.find("lost", 3, since) == []
    server.switches.drop_after_create = 1
    with pytest.raises(ConnectionError):
        client.create("lost", 3)
    for number in range(7):
        client.create(f"other-{number}", 2)
    [batch_id] = client.find("lost", 3, since)
    assert len(client.poll(batch_id).lines) == 3


def test_an_old_anthropic_batch_of_the_same_size_is_no_candidate(server):
    client = Client(server, *ARMS[2])
    client.create("old", 3)
    assert client.find("new", 3, time.time() + 3600) == []


@pytest.mark.parametrize(
    ("name", "state"),
    [
        (
            "openai",
            {"id": "b", "status": "failed", "errors": {"data": [{"code": "x", "message": "Queue is full"}]}},
        ),
        ("gemini", {"name": "batches/b", "done": True, "error": {"code": 8, "message": "Queue is full"}}),
    ],
)
def test_a_batch_that_fails_whole_says_why(name, state):
    results = drive(batch_api(vendor_of(name).api).poll("http://127.0.0.1", "b"), lambda _: encoded(state))
    assert results.lines == {} and isinstance(results.failure, Failure)
    assert "Queue is full" in results.failure.message


@pytest.mark.parametrize(
    ("name", "state"),
    [
        ("anthropic", {"id": "b", "processing_status": "ended"}),
        ("openai", {"id": "b", "status": "completed"}),
        ("gemini", {"name": "batches/b", "done": True, "metadata": {"state": "BATCH_STATE_SUCCEEDED"}}),
    ],
)
def test_paid_results_that_cannot_be_read_are_not_taken_for_none(name, state):
    bodies = iter([encoded(state), b"<html>Sign in</html>"])
    with pytest.raises(ValueError, match="cannot be read"):
        drive(batch_api(vendor_of(name).api).poll("http://127.0.0.1", "b"), lambda _: next(bodies))


def test_only_vendors_with_a_batch_api_offer_one():
    custom = {"base_url": "http://127.0.0.1"}
    assert not any(vendor_of(name).has_batch_api for name in ("deepseek", "openrouter", "ollama"))
    assert not vendor_of("lab", **custom).has_batch_api
    assert vendor_of("lab", like="openai", api="chat", **custom).has_batch_api
