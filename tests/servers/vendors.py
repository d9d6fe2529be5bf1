"""Simulated vendors on loopback: four wire formats, web search and the batch APIs. Every answer is made up.

    python -m tests.servers.vendors --port 0      # prints READY <port>

    with serve() as server:
        cli("run", "spec.toml", env=server.env)   # every vendor's key and base URL variable

/openai/v1, /anthropic, /gemini, /deepseek and /openrouter/v1 want their key and reject what that vendor does.
/any/v1 (chat, responses) and /any (messages, gemini) take any model and need no key.
GET /stats gives the counts, and POST /switches takes a JSON object of `Switches`.
"""

import argparse
import asyncio
import contextlib
import json
import threading
from collections import Counter
from dataclasses import dataclass

from aiohttp import web

from tests.servers import vendors_replies as replies
from tests.servers.vendors_batches import Batches
from tests.servers.vendors_rules import Rejected, check

KEYS = {
    name: f"planted-{name}-key-7c1f9e" for name in ("openai", "anthropic", "gemini", "deepseek", "openrouter")
}
ADDRESS_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "anthropic": "ANTHROPIC_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "deepseek": "DEEPSEEK_API_BASE",
}


@dataclass(slots=True)
class Switches:
    """A number counts down: it applies to that many of the batch lines, or batches, to come."""

    pause: bool = False  # Anthropic pauses once when it searches; Gemini always
    hold_batches: bool = False
    hold_create_reply: bool = False
    fail_lines: int = 0
    expire_lines: int = 0
    omit_lines: int = 0
    drop_after_create: int = 0
    throttle_create: int = 0

    def take(self, name):
        left = getattr(self, name)
        setattr(self, name, max(left - 1, 0))
        return left > 0


class Server:
    def __init__(self):
        self.url = None
        self.switches = Switches()
        self.rejected = []  # the message of every refusal
        self._answered = Counter()
        self._batches = Batches(self)

    def base_url(self, vendor):
        return f"{self.url}/{vendor}" + "/v1" * (vendor in ("openai", "openrouter"))

    @property
    def env(self):
        """OpenRouter has no variable for its address, so it has no key here either."""
        addresses = {variable: self.base_url(vendor) for vendor, variable in ADDRESS_VARIABLES.items()}
        return addresses | {f"{vendor.upper()}_API_KEY": KEYS[vendor] for vendor in ADDRESS_VARIABLES}

    def stats(self):
        """`requests` counts what would be paid for, batch lines too."""
        requests, distinct = self._answered.total(), len(self._answered)
        counts = {"requests": requests, "distinct": distinct, "duplicates": requests - distinct}
        return counts | {"rejected": len(self.rejected), "batches": len(self._batches.made)}

    def answer(self, request, api, body):
        vendor, model = request.match_info["vendor"], request.match_info.get("model")
        ask = check(vendor, api, model, body, request.headers)
        content = {name: body[name] for name in body.keys() - {"stream", "stream_options", "model"}}
        self._answered[vendor, ask.model, json.dumps(content, sort_keys=True)] += 1
        can_pause = api == "gemini" or (api == "messages" and ask.searches)
        return replies.simulate(ask, self.switches.pause and can_pause)

    async def start(self, port):
        app = web.Application(client_max_size=1 << 28)
        app.router.add_get("/stats", self._show_stats)
        app.router.add_post("/switches", self._set_switches)
        generating = {
            "{vendor}/v1/responses": "responses",
            "{vendor}/v1/chat/completions": "chat",
            "{vendor:deepseek}/chat/completions": "chat",
            "{vendor}/v1/messages": "messages",
            "{vendor}/v1beta/models/{model}:{method:(streamG|g)enerateContent}": "gemini",
        }
        routes = [("POST", path, api, self._generator(api)) for path, api in generating.items()]
        for method, path, api, handler in (*routes, *self._batches.routes()):
            app.router.add_route(method, f"/{path}", self._guarded(api, handler))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        return runner

    def _guarded(self, api, handler):
        async def guarded(request):
            try:
                _check_key(request, api)
                return await handler(request)
            except Rejected as refusal:
                self.rejected.append(str(refusal))
                body = replies.error(api, refusal.status, str(refusal), refusal.code)
                return web.json_response(body, status=refusal.status)

        return guarded

    def _generator(self, api):
        async def generate(request):
            body, vendor = await request.json(), request.match_info["vendor"]
            answer = self.answer(request, api, body)
            if body.get("stream") or request.query.get("alt") == "sse":
                events = b"".join(replies.streamed(api, answer, vendor))
                return web.Response(body=events, content_type="text/event-stream")
            return web.json_response(replies.whole(api, answer, vendor))

        return generate

    async def _show_stats(self, request):
        return web.json_response(self.stats())

    async def _set_switches(self, request):
        for name, value in (await request.json()).items():
            setattr(self.switches, name, value)
        return web.json_response({})


def _check_key(request, api):
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    own = {
        "messages": request.headers.get("x-api-key", bearer),
        "gemini": request.headers.get("x-goog-api-key"),
    }
    key = own.get(api, bearer)
    if key != KEYS.get(request.match_info["vendor"], key):
        # It quotes the key, as some vendors do.
        raise Rejected(
            f"Incorrect API key provided: {key}.", 400 if api == "gemini" else 401, "invalid_api_key"
        )


@contextlib.contextmanager
def in_background(start):
    """Runs the aiohttp runner that `await start()` gives on a thread of its own."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
        try:
            yield runner
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextlib.contextmanager
def serve(port=0):
    server = Server()
    with in_background(lambda: server.start(port)):
        yield server


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=0)
    with serve(parser.parse_args().port) as server, contextlib.suppress(KeyboardInterrupt):
        print("READY", server.url.rpartition(":")[2], flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
