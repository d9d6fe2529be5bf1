"""Streamed replies of 1,000 events over TLS: the `run` command beside each vendor's SDK."""

import os
import ssl
import tempfile
from functools import partial
from pathlib import Path

import trustme
from aiohttp import web

from benchmarks.measure import show
from benchmarks.sweeps import cpu_per_call_us, run_client, run_once
from tests.servers.vendors import in_background
from tests.servers.vendors_replies import Answer, streamed

EVENTS = 1000
CONCURRENCY = 16
APIS = ("chat", "responses", "messages", "gemini")


async def start(authority: trustme.CA) -> web.AppRunner:
    text = "\n\n40, 30, 50".rjust(5 * EVENTS).replace("     ", " word")
    answer = Answer("model", text, "", "stop", 130, EVENTS, 0, 0, EVENTS)
    events = {api: list(streamed(api, answer)) for api in APIS}

    async def reply(request: web.Request) -> web.StreamResponse:
        await request.read()
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for event in events[request.match_info["api"]]:  # each in a TLS record of its own, as a vendor's are
            await response.write(event)
        return response

    app = web.Application()
    app.router.add_post("/{api}/{path:.*}", reply)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    return runner


def main() -> None:
    authority = trustme.CA()
    with tempfile.TemporaryDirectory() as scratch, in_background(partial(start, authority)) as runner:
        authority.cert_pem.write_to_path(trusted := Path(scratch, "ca.pem"))
        os.environ["SSL_CERT_FILE"] = str(trusted)
        for api in APIS:
            url = f"https://127.0.0.1:{runner.addresses[0][1]}/{api}/base"
            settings = f'api = "{api}"\nstream = true\nconcurrency = {CONCURRENCY}'
            ours = cpu_per_call_us(partial(run_once, url, provider=settings), CONCURRENCY, 600)
            sdk = cpu_per_call_us(partial(run_client, api, url, concurrency=CONCURRENCY), CONCURRENCY, 120)
            show(
                f"{api}: SDK {sdk / 1000:.0f} ms per reply, ours {ours / 1000:.1f} ms",
                sdk / ours,
                "x",
                least=3,
            )


if __name__ == "__main__":
    main()
