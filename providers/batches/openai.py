"""OpenAI's batch API: upload a file of requests, make a batch of it, fetch its files of results."""

import hashlib
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from msgspec import Raw, Struct, json

from providers.batches.lines import ABSENT, CLOCK_SKEW_S, results
from providers.types import BatchResults, Failure, HttpRequest, Reply, Steps, Wire
from providers.wires.errors import classify, from_error

_OVER = {"completed", "failed", "expired", "cancelled"}


class _Made(Struct):
    id: str


class _Errors(Struct):
    data: list[dict[str, Any]] | None = None


class _Batch(_Made):
    status: str
    created_at: float | None = None
    metadata: dict[str, Any] | None = None
    output_file_id: str | None = None
    error_file_id: str | None = None
    errors: _Errors | None = None


class _Page(Struct):
    data: list[_Batch]
    has_more: bool = False


class _Response(Struct):
    status_code: int
    body: Raw = ABSENT


class _Line(Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None


class OpenAiBatches:
    """Implements `BatchApi` for requests in the format of `wire`."""

    max_requests = 50_000
    max_bytes = 180_000_000  # of bodies; the rest of the vendor's 200 MB is for what wraps them

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._path = wire.url("", "", False)

    def prepare(
        self, base_url: str, model: str, label: str, lines: Sequence[tuple[str, bytes]]
    ) -> Steps[HttpRequest]:
        endpoint = f"/v1{self._path}"
        requests = [
            {"custom_id": id_, "method": "POST", "url": endpoint, "body": Raw(body)} for id_, body in lines
        ]
        uploaded = yield _upload(f"{base_url.rstrip('/')}/files", json.Encoder().encode_lines(requests))
        batch = {
            "input_file_id": json.decode(uploaded, type=_Made).id,
            "endpoint": endpoint,
            "completion_window": "24h",
            "metadata": {"label": label},
        }
        return HttpRequest("POST", f"{base_url.rstrip('/')}/batches", json.encode(batch))

    def created(self, body: bytes) -> str:
        return json.decode(body, type=_Made).id

    def find(self, base_url: str, label: str, count: int, since: float) -> Steps[list[str]]:
        found: list[str] = []
        after = ""
        while True:  # newest first
            listed = yield HttpRequest("GET", f"{base_url.rstrip('/')}/batches?limit=100{after}")
            page = json.decode(listed, type=_Page)
            found += [batch.id for batch in page.data if (batch.metadata or {}).get("label") == label]
            if found or not (page.has_more and page.data):
                return found
            if (page.data[-1].created_at or since) < since - CLOCK_SKEW_S:
                return found
            after = f"&after={quote(page.data[-1].id, safe='')}"

    def poll(self, base_url: str, batch_id: str) -> Steps[BatchResults | None]:
        root = base_url.rstrip("/")
        batch = json.decode(
            (yield HttpRequest("GET", f"{root}/batches/{quote(batch_id, safe='')}")), type=_Batch
        )
        if batch.status not in _OVER:
            return None
        lines: dict[str, Reply | Failure] = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            content = yield HttpRequest("GET", f"{root}/files/{quote(file_id, safe='')}/content")
            lines |= {line.custom_id: self._outcome(line) for line in results(json.Decoder(_Line), content)}
        if not lines and batch.status == "completed":
            raise ValueError("The batch is complete, but its results cannot be read.")
        error = (batch.errors and batch.errors.data) or "The batch failed."
        return BatchResults(lines, from_error(error) if batch.status == "failed" else None)

    def _outcome(self, line: _Line) -> Reply | Failure:
        if line.response is None:
            return from_error(line.error)
        status, body = line.response.status_code, bytes(line.response.body)
        return self._wire.read(body) if status == 200 else classify(status, {}, body)


def _upload(url: str, content: bytes) -> HttpRequest:
    boundary = hashlib.sha256(content).hexdigest()  # cannot occur in the content
    head = (
        f'--{boundary}\r\nContent-Disposition: form-data; name="purpose"\r\n\r\nbatch\r\n'
        f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="requests.jsonl"\r\n'
        "Content-Type: application/jsonl\r\n\r\n"
    )
    body = b"".join([head.encode(), content, f"\r\n--{boundary}--\r\n".encode()])
    return HttpRequest("POST", url, body, {"content-type": f"multipart/form-data; boundary={boundary}"})
