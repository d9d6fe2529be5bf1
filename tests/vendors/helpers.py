"""A plain blocking client over the wire formats, for tests that need no engine."""

import http.client
import json
from urllib.parse import urlsplit

import msgspec

from providers.catalog import resolve_vendor
from providers.request import build_request
from providers.settings import ModelSettings, VendorSettings
from providers.types import Conversation
from providers.wires import wire

APIS = ("chat", "responses", "messages", "gemini")
PROMPT = "What share of adults smoke?"


def vendor_of(name, **settings):
    return resolve_vendor(name, msgspec.convert(settings, VendorSettings))


def request_for(model_id, effort=None, provider=None, conversation=None, **settings):
    vendor = vendor_of(model_id.partition("/")[0], **(provider or {}))
    model = msgspec.convert({"id": model_id, **settings}, ModelSettings)
    return build_request(vendor, model, effort, conversation or Conversation(PROMPT))


def encoded(value):
    return json.dumps(value).encode()


def events(*values):
    return b"".join(b"data: %s\n\n" % (v if isinstance(v, bytes) else encoded(v)) for v in values)


def read_stream(api, *chunks):
    reader = wire(api).stream_reader()
    for chunk in chunks:
        reader.feed(chunk)
    return reader.finish()


def cut(data, draw, longest):
    at = 0
    while at < len(data):
        yield data[at : (at := at + draw.randint(1, longest))]


def exchange(method, url, body, headers):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(parts.netloc, timeout=10)
    try:
        connection.request(method, parts.path + "?" * bool(parts.query) + parts.query, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, list(iter(response.read1, b""))
    finally:
        connection.close()


def call(api, base_url, model, body, key=None, headers=None, stream=False):
    format = wire(api)
    status, received, chunks = exchange(
        "POST",
        format.url(base_url, model, stream),
        format.streamed(body) if stream else body,
        format.headers(key) | (headers or {}),
    )
    if status != 200:
        return format.classify(status, received, b"".join(chunks))
    if "event-stream" in received["content-type"]:
        return read_stream(api, *chunks)
    return format.read(b"".join(chunks))


def drive(steps, send):
    """The result of batch steps, each carried out by `send`."""
    try:
        request = next(steps)
        while True:
            request = steps.send(send(request))
    except StopIteration as end:
        return end.value
