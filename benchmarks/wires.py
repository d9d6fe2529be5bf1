"""CPU for reading replies and pricing calls, with no network in the way."""

import json
import sys
import time
import timeit
from collections.abc import Callable

from benchmarks.measure import measure, show
from providers.prices import listed_tariff
from providers.types import Usage
from providers.wires import wire
from tests.servers import vendors_replies as simulated

APIS = ("chat", "responses", "messages", "gemini")
EVENTS = 1_000
IMPORT = """
import time, msgspec
start = time.process_time()
import providers.wires, providers.request
print(time.process_time() - start)
"""


def cpu_us(work: Callable[[], object], times: int) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=times, repeat=5)) / times * 1e6


def answer(text: str, pieces: int) -> simulated.Answer:
    return simulated.Answer("model", text, "", "stop", 90, 40, 0, 0, pieces)


def read_stream(api: str, chunks: list[bytes]) -> str:
    reader = wire(api).stream_reader()
    for chunk in chunks:
        reader.feed(chunk)
    return reader.finish().text


def sdk_reader(api: str, stream: bytes) -> Callable[[], object]:
    """Reads `stream` with the vendor's SDK, through a transport that opens no socket."""
    import anthropic
    import httpx2
    import openai
    from google import genai

    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=stream))
    http, url = httpx2.Client(transport=transport), "http://127.0.0.1"
    turns = [{"role": "user", "content": "?"}]
    if api == "gemini":
        google = genai.Client(api_key="none", http_options={"base_url": url, "httpx_client": http})
        return lambda: list(google.models.generate_content_stream(model="m", contents="?"))
    if api == "messages":
        claude = anthropic.Anthropic(api_key="none", base_url=url, http_client=http)
        return lambda: list(claude.messages.create(model="m", messages=turns, max_tokens=9, stream=True))
    client = openai.OpenAI(api_key="none", base_url=url, http_client=http)
    if api == "chat":
        return lambda: list(client.chat.completions.create(model="m", messages=turns, stream=True))
    return lambda: list(client.responses.create(model="m", input="?", stream=True))


def one_format(api: str) -> None:
    body = json.dumps(simulated.whole(api, answer("value: 38, lower: 31, upper: 45", 1))).encode()
    read = wire(api).read
    show(f"{api}: a whole reply", cpu_us(lambda: read(body), 5_000), "us", most=5)
    events = list(simulated.streamed(api, answer("word " * EVENTS, EVENTS)))
    assert read_stream(api, events) == "word " * EVENTS
    ours = cpu_us(lambda: read_stream(api, events), 10)
    show(f"{api}: {EVENTS:,} events, each a chunk of its own", ours / 1000, "ms")
    show(
        f"{api}: the vendor's SDK over ours",
        cpu_us(sdk_reader(api, b"".join(events)), 1) / ours,
        "x",
        least=3,
    )


def main() -> None:
    show(
        "Importing the wire formats and the catalog",
        float(measure(sys.executable, "-c", IMPORT).output) * 1000,
        "ms",
        most=30,
    )
    tariff, usage, now = listed_tariff("openai", "gpt-6-luna", batch=False), Usage(900, 70, 30), time.time()
    show("Pricing a call", cpu_us(lambda: tariff.cost(usage, now), 20_000), "us", most=2)
    show("A call's worst case", cpu_us(lambda: tariff.worst_case(900, 16_000), 20_000), "us", most=2)
    for api in APIS:
        one_format(api)


if __name__ == "__main__":
    main()
