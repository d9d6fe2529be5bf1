"""The three batch APIs of the simulated vendors."""

import asyncio
import json
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from aiohttp import web

from tests.servers import vendors_replies as replies
from tests.servers.vendors_rules import Rejected

PAGE = 3  # so small that a client must turn pages


@dataclass
class Batch:
    id: str
    api: str
    label: str | None
    created: float
    lines: list  # of (id, status, body); the status is None for a line that expired
    count: int


class Batches:
    def __init__(self, server):
        self.server = server
        self.made = {}
        self.files = {}

    def routes(self):
        openai, anthropic, gemini = "{vendor}/v1", "{vendor}/v1/messages/batches", "{vendor}/v1beta"
        return [
            ("POST", f"{openai}/files", "responses", self.upload),
            ("GET", f"{openai}/files/{{id}}/content", "responses", self.download),
            ("POST", f"{openai}/batches", "responses", self.create_openai),
            ("GET", f"{openai}/batches", "responses", self.list_openai),
            ("GET", f"{openai}/batches/{{id}}", "responses", self.poll_openai),
            ("POST", anthropic, "messages", self.create_anthropic),
            ("GET", anthropic, "messages", self.list_anthropic),
            ("GET", f"{anthropic}/{{id}}", "messages", self.poll_anthropic),
            ("GET", f"{anthropic}/{{id}}/results", "messages", self.results_anthropic),
            ("POST", f"{gemini}/models/{{model}}:batchGenerateContent", "gemini", self.create_gemini),
            ("GET", f"{gemini}/batches", "gemini", self.list_gemini),
            ("GET", f"{gemini}/batches/{{id}}", "gemini", self.poll_gemini),
        ]

    async def _create(self, request, api, label, requests, view):
        if self.server.switches.take("throttle_create"):
            raise web.HTTPTooManyRequests(headers={"retry-after": "0.01"})
        ids = [line_id for line_id, _ in requests]
        if not ids or len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]{1,64}", i) for i in ids):
            raise Rejected("A batch needs requests with distinct ids of 1 to 64 letters, digits, _ or -.")
        lines = [line for line_id, body in requests if (line := self._line(request, api, line_id, body))]
        batch = Batch(f"batch_{len(self.made)}", api, label, time.time(), lines[::-1], len(requests))
        self.made[batch.id] = batch
        if self.server.switches.take("drop_after_create"):
            request.transport.abort()
        while self.server.switches.hold_create_reply:
            await asyncio.sleep(0.01)
        return web.json_response(view(batch, over=False))

    def _line(self, request, api, line_id, body):
        switches = self.server.switches
        if switches.take("omit_lines"):
            return None
        if switches.take("expire_lines"):
            return line_id, None, None
        try:
            if switches.take("fail_lines"):
                raise Rejected("Internal error.", 500)
            if body.get("stream"):
                raise Rejected("A batch cannot stream.")
            return line_id, 200, replies.whole(api, self.server.answer(request, api, body))
        except Rejected as refusal:
            return line_id, refusal.status, replies.error(api, refusal.status, str(refusal), refusal.code)

    def _named(self, request):
        if batch := self.made.get(request.match_info["id"]):
            return batch
        raise Rejected("No such batch.", 404)

    def _page(self, apis, after):
        """Newest first, and whether there are more."""
        batches = [batch for batch in reversed(self.made.values()) if batch.api in apis]
        start = [batch.id for batch in batches].index(after) + 1 if after else 0
        return batches[start : start + PAGE], len(batches) > start + PAGE

    @property
    def _over(self):
        return not self.server.switches.hold_batches

    async def upload(self, request):
        form = await request.post()
        if form["purpose"] != "batch" or not form["file"].filename.endswith(".jsonl"):
            raise Rejected("A batch needs a .jsonl file with the purpose 'batch'.")
        self.files[file_id := f"file_{len(self.files)}"] = form["file"].file.read()
        return web.json_response({"id": file_id, "object": "file"})

    async def download(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def create_openai(self, request):
        order = await request.json()
        lines = [json.loads(line) for line in self.files[order["input_file_id"]].splitlines()]
        api = {"/v1/responses": "responses", "/v1/chat/completions": "chat"}[order["endpoint"]]
        if {(line["method"], line["url"]) for line in lines} != {("POST", order["endpoint"])}:
            raise Rejected("Every line must be a POST to the batch's endpoint.")
        if len({line["body"]["model"] for line in lines}) > 1 or order["completion_window"] != "24h":
            raise Rejected("A batch has one model and a window of 24h.")
        requests = [(line["custom_id"], line["body"]) for line in lines]
        return await self._create(
            request, api, order.get("metadata", {}).get("label"), requests, self._openai
        )

    async def list_openai(self, request):
        batches, more = self._page(("responses", "chat"), request.query.get("after"))
        return web.json_response({"data": [self._openai(b, self._over) for b in batches], "has_more": more})

    async def poll_openai(self, request):
        return web.json_response(self._openai(self._named(request), self._over))

    def _openai(self, batch, over):
        view = {"id": batch.id, "created_at": int(batch.created), "metadata": {"label": batch.label}}
        if not over:
            return view | {"status": "in_progress"}
        files = {"output_file_id": [], "error_file_id": []}
        for line_id, status, body in batch.lines:
            line = {"custom_id": line_id, "response": {"status_code": status, "body": body}, "error": None}
            if status is None:
                line |= {"response": None, "error": {"code": "batch_expired", "message": "Not run in time."}}
            files["output_file_id" if status == 200 else "error_file_id"].append(line)
        for name, lines in files.items():
            view[name] = f"{batch.id}_{name}" if lines else None
            self.files[f"{batch.id}_{name}"] = _jsonl(lines)
        return view | {"status": "completed" if all(line[1] for line in batch.lines) else "expired"}

    async def create_anthropic(self, request):
        requests = [(line["custom_id"], line["params"]) for line in (await request.json())["requests"]]
        return await self._create(request, "messages", None, requests, _anthropic)

    async def list_anthropic(self, request):
        batches, more = self._page(("messages",), request.query.get("after_id"))
        return web.json_response({"data": [_anthropic(b, self._over) for b in batches], "has_more": more})

    async def poll_anthropic(self, request):
        results_url = f"{request.url}/results" if self._over else None
        return web.json_response(_anthropic(self._named(request), self._over) | {"results_url": results_url})

    async def results_anthropic(self, request):
        def result(status, body):
            if status == 200:
                return {"type": "succeeded", "message": body}
            return {"type": "errored", "error": body} if status else {"type": "expired"}

        lines = self._named(request).lines
        return web.Response(body=_jsonl({"custom_id": i, "result": result(*rest)} for i, *rest in lines))

    async def create_gemini(self, request):
        order = (await request.json())["batch"]
        lines = order["inputConfig"]["requests"]["requests"]
        requests = [(line["metadata"]["custom_id"], line["request"]) for line in lines]
        return await self._create(request, "gemini", order["displayName"], requests, _gemini)

    async def list_gemini(self, request):
        batches, more = self._page(("gemini",), request.query.get("pageToken"))
        page = {"operations": [_gemini(batch, over=False) for batch in batches]} if batches else {}
        return web.json_response(page | ({"nextPageToken": batches[-1].id} if more else {}))

    async def poll_gemini(self, request):
        return web.json_response(_gemini(self._named(request), self._over))


def _jsonl(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def _anthropic(batch, over):
    return {
        "id": batch.id,
        "created_at": datetime.fromtimestamp(batch.created, UTC).isoformat(),
        "processing_status": "ended" if over else "in_progress",
        "request_counts": {"processing": batch.count * (not over), "succeeded": batch.count * over},
    }


def _gemini(batch, over):
    state = "BATCH_STATE_SUCCEEDED" if over else "BATCH_STATE_RUNNING"
    view = {"name": f"batches/{batch.id}", "metadata": {"displayName": batch.label, "state": state}}
    if not over:
        return view
    lines = []
    for line_id, status, body in batch.lines:
        code = {None: 4, 400: 3, 404: 5}.get(status, 13)
        outcome = {"response": body} if status == 200 else {"error": {"code": code, "message": "Not run."}}
        lines.append({"metadata": {"custom_id": line_id}} | outcome)
    return view | {"done": True, "response": {"inlinedResponses": {"inlinedResponses": lines}}}
