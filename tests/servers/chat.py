"""A loopback chat server that is cheap enough to benchmark against, and misbehaves on request.

    python -m tests.servers.chat --port 8000 '{"latency": 1, "rpm": 6000}'

Its answers are simulated: a triplet that depends only on the model and the messages.
"""

import argparse
import asyncio
import contextlib
import gc
import json
import math
import random
import subprocess
import sys
import time
import urllib.request
import zlib
from collections import Counter

import msgspec


class Behaviour(msgspec.Struct, forbid_unknown_fields=True):
    latency: float = 0.0
    sigma: float = 0.0  # of a log-normal latency, whose median is `latency`
    rpm: float = 0  # enforced by a bucket that holds one second's worth
    tpm: float = 0
    window: bool = False  # enforce rpm over a sliding second instead
    fixed_s: float = 0  # enforce rpm over fixed windows this long instead
    max_open: int = 0  # throttle a call that finds this many open
    gather: int = 0  # hold the first replies until this many calls are open
    queue: bool = False  # answer one call at a time, each taking `latency`
    announce: bool = True  # send rate-limit headers
    retry_after: str | None = "1"
    output_tokens: int = 12
    vary_tokens: bool = False
    text: str | None = None
    finish: str = "stop"
    key: str | None = None
    chances: dict[str, float] = {}  # fault -> its share of calls
    marked: dict[str, str] = {}  # text in a request -> the fault that it always gets
    record: bool = True  # keep each request, for `calls`
    seed: int = 0


class _Request(msgspec.Struct):
    model: str
    messages: msgspec.Raw


_REPLY = (
    b'{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":%b,"choices":[{"index":0,"message":'
    b'{"role":"assistant","content":%b,"refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"%b"}],'
    b'"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":'
    b'{"cached_tokens":0},"completion_tokens_details":{"reasoning_tokens":0}},"service_tier":"default"}'
)
_ERRORS = {
    "500": (500, "server_error"),
    "503": (503, "server_is_overloaded"),
    "throttle": (429, "rate_limit_exceeded"),
    "no_credit": (429, "insufficient_quota"),
    "daily_quota": (429, "requests per day"),
    "no_model": (404, "model_not_found"),
    "too_long": (400, "context_length_exceeded"),
    "bad_request": (400, "unknown_parameter"),
    "bad_key": (401, "invalid_api_key"),
}
_ENDLESS = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 99999999999\r\n\r\n"


def _response(status, body, headers=b""):
    head = b"HTTP/1.1 %d X\r\ncontent-type: application/json\r\ncontent-length: %d\r\n%b\r\n"
    return head % (status, len(body), headers) + body


class _Vendor:
    def __init__(self, behaviour):
        self.loop = asyncio.get_running_loop()
        self.counts = Counter()
        self.calls = []  # [time, model, messages, fault or "ok", authorization]
        self.first = self.last = None
        self.free_at = 0.0
        self.gathered = []
        self.behave(behaviour)

    def behave(self, behaviour):
        self.behaviour = behaviour
        self.random = random.Random(behaviour.seed)
        self.requests_left, self.tokens_left = max(behaviour.rpm / 60, 1), behaviour.tpm / 60
        self.refilled, self.recent = time.monotonic(), []
        limits = (behaviour.rpm or 10**8, behaviour.tpm or 10**11)
        headers = b"x-ratelimit-limit-requests: %d\r\nx-ratelimit-limit-tokens: %d\r\n" % limits
        self.headers = headers if behaviour.announce else b""

    def over_limit(self, tokens):
        behaviour, now = self.behaviour, time.monotonic()
        if behaviour.window or behaviour.fixed_s:
            span = behaviour.fixed_s or 1
            start = now - (now - self.refilled) % span if behaviour.fixed_s else now - 1
            self.recent = [at for at in self.recent if at > start]
            over = len(self.recent) >= behaviour.rpm / 60 * span
            self.recent += [now] * (not over)
            return over
        minutes, self.refilled = (now - self.refilled) / 60, now
        self.requests_left = min(self.requests_left + minutes * behaviour.rpm, max(behaviour.rpm / 60, 1))
        self.tokens_left = min(self.tokens_left + minutes * behaviour.tpm, behaviour.tpm / 60)
        if (behaviour.rpm and self.requests_left < 1) or (behaviour.tpm and self.tokens_left < tokens):
            return True
        self.requests_left -= 1
        self.tokens_left -= tokens
        return False

    def fault(self, head, body, tokens):
        behaviour = self.behaviour
        if behaviour.key and f"Bearer {behaviour.key}\r\n".encode() not in head:
            return "bad_key"
        if (behaviour.rpm or behaviour.tpm) and self.over_limit(tokens):
            return "throttle"
        if 0 < behaviour.max_open <= self.counts["open"]:
            return "throttle"
        for mark, fault in behaviour.marked.items():
            if mark.encode() in body:
                return fault
        return next(
            (fault for fault, share in behaviour.chances.items() if self.random.random() < share), None
        )

    def complete(self, transport, head, body):
        behaviour, request = self.behaviour, msgspec.json.decode(body, type=_Request)
        messages, model = bytes(request.messages), msgspec.json.encode(request.model)
        draw = zlib.crc32(model + messages)
        used = len(messages) // 4, behaviour.output_tokens
        if behaviour.vary_tokens:
            used = used[0], math.ceil(used[1] * (0.25 + draw % 151 / 100))
        fault = self.fault(head, body, sum(used))
        self.first = self.first or time.time()
        self.counts.update(("requests", fault or "ok"))
        if not fault:
            self.counts["tokens"] += sum(used)
        authorization = (
            head.partition(b"Bearer ")[2].partition(b"\r\n")[0].decode() if b"Bearer" in head else ""
        )
        if behaviour.record:
            self.calls.append(
                [time.time(), request.model, json.loads(messages), fault or "ok", authorization]
            )
        value = 20 + draw % 60
        text = behaviour.text or f"{value}, {value - 1 - (draw >> 8) % 10}, {value + 1 + (draw >> 16) % 10}"
        content = msgspec.json.encode(authorization if fault == "echo_key" else text)
        reply = _response(
            200, _REPLY % (model, content, behaviour.finish.encode(), *used, sum(used)), self.headers
        )
        if fault and fault != "echo_key":
            return self.misbehave(transport, fault, reply, authorization)
        self.counts["open"] += 1
        self.counts["most_open"] = max(self.counts["most_open"], self.counts["open"])
        if self.counts["most_open"] < behaviour.gather:
            return self.gathered.append((transport, reply))
        while self.gathered:
            self.deliver(*self.gathered.pop())
        if behaviour.queue:
            self.free_at = max(self.free_at, self.loop.time()) + behaviour.latency
            return self.loop.call_at(self.free_at, self.deliver, transport, reply)
        if behaviour.latency:
            spread = self.random.lognormvariate(0, behaviour.sigma) if behaviour.sigma else 1
            return self.loop.call_later(behaviour.latency * spread, self.deliver, transport, reply)
        return self.deliver(transport, reply)

    def deliver(self, transport, reply):
        self.counts["open"] -= 1
        self.last = time.time()
        if not transport.is_closing():
            transport.write(reply)

    def misbehave(self, transport, fault, reply, key):
        if fault in _ERRORS:
            status, code = _ERRORS[fault]
            message = (
                f"{code}; you sent {key}, that is {key[:9]}****{key[-4:]} or {key[:20]}..." if key else code
            )
            wait = self.behaviour.retry_after if fault == "throttle" else None
            headers = self.headers + (b"retry-after: %b\r\n" % wait.encode() if wait else b"")
            transport.write(
                _response(status, msgspec.json.encode({"error": {"message": message, "code": code}}), headers)
            )
        elif fault.startswith("http://"):
            transport.write(_response(307, b"{}", b"location: %b\r\n" % fault.encode("latin-1")))
        elif fault == "bomb":
            transport.write(
                _response(200, zlib.compress(bytes(40 << 20), 1, 31), b"content-encoding: gzip\r\n")
            )
        elif fault == "garbage":
            junk = self.random.randbytes(200)
            transport.write(
                self.random.choice([junk + b"\r\n\r\n", _response(200, junk), _response(200, b"[{}]")])
            )
        elif fault == "reset":
            transport.write(reply[: self.random.randrange(len(reply))])
            transport.abort()
        elif fault == "trickle":
            transport.write(_ENDLESS)
            self.pour(transport, b" ", 0.05)
        elif fault == "endless":
            transport.write(_ENDLESS)
            self.pour(transport, b" " * (1 << 20), 0.002)
        else:
            assert fault == "stall", fault

    def pour(self, transport, chunk, interval):
        if not transport.is_closing():
            if transport.get_write_buffer_size() < 1 << 22:
                transport.write(chunk)
            self.loop.call_later(interval, self.pour, transport, chunk, interval)


class _Connection(asyncio.Protocol):
    def __init__(self, vendor):
        self.vendor, self.pending = vendor, b""

    def connection_made(self, transport):
        self.transport = transport
        self.vendor.counts["connections"] += 1

    def data_received(self, data):
        self.pending += data
        head, blank, body = self.pending.partition(b"\r\n\r\n")
        length = head.lower().partition(b"content-length:")[2].partition(b"\r\n")[0]
        if not blank or len(body) < int(length or 0):
            return None
        self.pending, vendor = b"", self.vendor
        target = head.split(b" ", 2)[1]
        if target.endswith(b"/chat/completions"):
            return vendor.complete(self.transport, head + b"\r\n", body)
        if target == b"/behave":
            vendor.behave(msgspec.json.decode(body, type=Behaviour))
        answers = {
            b"/behave": {},
            b"/calls": vendor.calls,
            b"/counts": {**vendor.counts, "first": vendor.first, "last": vendor.last},
        }
        self.transport.write(
            _response(200 if target in answers else 404, msgspec.json.encode(answers.get(target)))
        )
        return None


class ChatServer:
    """The server in a process of its own. Keywords are the fields of Behaviour."""

    def __init__(self, port=0, **behaviour):
        command = [sys.executable, __file__, "--port", str(port), json.dumps(behaviour)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline().split()[1])
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.kill()
        self.process.communicate()

    def behave(self, **behaviour):
        self._ask("behave", json.dumps(behaviour).encode())

    def counts(self):
        """How many requests came, how many met each fault or were "ok", and the most that were open at once."""
        return Counter(self._ask("counts"))

    def calls(self):
        names = ("time", "model", "messages", "fault", "key")
        return [dict(zip(names, call, strict=True)) for call in self._ask("calls")]

    def _ask(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.port}/{path}", body) as response:
            return json.load(response)


async def _serve(port, behaviour):
    vendor = _Vendor(behaviour)
    server = await vendor.loop.create_server(lambda: _Connection(vendor), "127.0.0.1", port, backlog=8192)
    print("READY", server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("behaviour", nargs="?", default="{}", help="JSON with the fields of Behaviour")
    options = parser.parse_args()
    run = asyncio.run
    if sys.platform != "win32":
        import resource

        from uvloop import run

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_000), hard))
    gc.disable()
    with contextlib.suppress(KeyboardInterrupt):
        run(_serve(options.port, msgspec.json.decode(options.behaviour, type=Behaviour)))


if __name__ == "__main__":
    main()
