"""Gemini's Batch API, with the requests inside the call that makes the batch."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from msgspec import Raw, Struct, json

from providers.batches.lines import ABSENT
from providers.types import BatchResults, Failure, HttpRequest, Reply, Steps
from providers.wires.decoding import decode
from providers.wires.errors import from_error
from providers.wires.gemini import Gemini, api_root, model_path

_WIRE = Gemini()
_OVER = ("_SUCCEEDED", "_FAILED", "_CANCELLED", "_EXPIRED")

# Errors in a batch carry a gRPC number instead of a name.
_GRPC_STATUS = {
    3: "INVALID_ARGUMENT",
    5: "NOT_FOUND",
    7: "PERMISSION_DENIED",
    8: "RESOURCE_EXHAUSTED",
    9: "FAILED_PRECONDITION",
    14: "UNAVAILABLE",
    16: "UNAUTHENTICATED",
}


class _Line(Struct):
    metadata: dict[str, Any] = {}
    response: Raw = ABSENT
    error: dict[str, Any] | None = None


class _Lines(Struct, rename="camel"):
    inlined_responses: list[_Line] = []


class _Output(Struct, rename="camel"):
    inlined_responses: _Lines | None = None


class _Metadata(Struct, rename="camel"):
    display_name: str = ""
    state: str = ""
    output: _Output | None = None


class _Operation(Struct):
    name: str
    metadata: _Metadata | None = None
    done: bool = False
    response: _Output | None = None
    error: dict[str, Any] | None = None


class _Page(Struct, rename="camel"):
    operations: list[_Operation] = []
    next_page_token: str = ""


class GeminiBatches:
    """Implements `BatchApi`."""

    max_requests = 20_000
    max_bytes = 15_000_000  # of bodies; the rest of the vendor's 20 MB is for what wraps them

    def prepare(
        self, base_url: str, model: str, label: str, lines: Sequence[tuple[str, bytes]]
    ) -> Steps[HttpRequest]:
        yield from ()  # there is nothing to upload
        named = b',"model":%s}' % json.encode(model_path(model))
        requests = [
            {"request": Raw(body[:-1] + named), "metadata": {"custom_id": id_}} for id_, body in lines
        ]
        batch = {"batch": {"displayName": label, "inputConfig": {"requests": {"requests": requests}}}}
        url = f"{api_root(base_url)}/{model_path(model)}:batchGenerateContent"
        return HttpRequest("POST", url, json.encode(batch))

    def created(self, body: bytes) -> str:
        return json.decode(body, type=_Operation).name

    def find(self, base_url: str, label: str, count: int, since: float) -> Steps[list[str]]:
        after = ""
        while True:
            listed = yield HttpRequest("GET", f"{api_root(base_url)}/batches?pageSize=100{after}")
            page = json.decode(listed, type=_Page)
            found = [op.name for op in page.operations if op.metadata and op.metadata.display_name == label]
            if found or not page.next_page_token:
                return found
            after = f"&pageToken={quote(page.next_page_token, safe='')}"

    def poll(self, base_url: str, batch_id: str) -> Steps[BatchResults | None]:
        body = yield HttpRequest("GET", f"{api_root(base_url)}/{quote(batch_id)}")
        if (batch := decode(json.Decoder(_Operation), body)) is None:
            raise ValueError("The state of the batch cannot be read.")
        metadata = batch.metadata or _Metadata()
        if not (batch.done or metadata.state.endswith(_OVER)):
            return None
        output = batch.response or metadata.output or _Output()
        lines = (output.inlined_responses or _Lines()).inlined_responses
        if not lines and metadata.state.endswith("_SUCCEEDED"):
            raise ValueError("The batch succeeded, but its results cannot be read.")
        outcomes = {str(line.metadata.get("custom_id")): _outcome(line) for line in lines}
        return BatchResults(outcomes, _failure(batch.error) if batch.error else None)


def _outcome(line: _Line) -> Reply | Failure:
    return _failure(line.error) if line.error else _WIRE.read(bytes(line.response))


def _failure(error: dict[str, Any]) -> Failure:
    code = error.get("code")
    return from_error({"status": _GRPC_STATUS.get(code) if isinstance(code, int) else None} | error)
