"""The floor, the peers and the vendors' SDKs, each asking the same questions of a loopback server.

    python benchmarks/clients.py NAME URL CALLS CONCURRENCY

It imports nothing of the product, so that it runs in the peers' own environment.
"""

import asyncio
import json
import os
import sys
from functools import partial

_PADDING = "Count every adult who lived there for the whole year and answered the survey. " * 5
_ASK = " Provide the percentage and a 95% confidence interval as three numbers: value, lower, upper."


def question(number):
    """With the instruction, a prompt of about 530 characters."""
    return f"{_PADDING}What share of people in district {number} agree?"


def prompts(calls):
    return (question(number) + _ASK for number in range(calls))


def messages(prompt):
    return [{"role": "user", "content": prompt}]


async def pool(calls, concurrency, ask):
    left = prompts(calls)

    async def work():
        for prompt in left:
            assert await ask(prompt)

    await asyncio.gather(*(work() for _ in range(concurrency)))


def floor(url, calls, concurrency):
    """A worker pool on aiohttp and uvloop that decodes each reply and writes one line for it."""
    import aiohttp
    import msgspec
    import uvloop

    message = msgspec.defstruct("Message", [("content", str)])
    choice = msgspec.defstruct("Choice", [("message", message)])
    decode = msgspec.json.Decoder(msgspec.defstruct("Reply", [("choices", list[choice])])).decode
    encode, headers = msgspec.json.encode, {"content-type": "application/json"}

    async def main(log):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

            async def ask(prompt):
                body = encode({"model": "model", "messages": messages(prompt)})
                async with session.post(f"{url}/chat/completions", data=body, headers=headers) as response:
                    text = decode(await response.read()).choices[0].message.content
                return log.write(encode({"prompt": prompt, "text": text}) + b"\n")

            await pool(calls, concurrency, ask)

    with open("floor.jsonl", "wb", buffering=0) as log:  # noqa: PTH123 (the floor loads nothing that it can spare)
        uvloop.run(main(log))


def deluge(url, calls, concurrency, *, cached):
    from lm_deluge import LLMClient
    from lm_deluge.cache import SqliteCache
    from lm_deluge.models import register_model

    os.environ["LOOPBACK_KEY"] = "none"
    register_model("model", "model", url, "LOOPBACK_KEY")
    client = LLMClient(
        "model",
        max_requests_per_minute=10**8,
        max_tokens_per_minute=10**11,
        max_concurrent_requests=concurrency,
        cache=SqliteCache("deluge.db") if cached else None,
    )
    assert all(
        reply.completion for reply in client.process_prompts_sync(list(prompts(calls)), show_progress=False)
    )


def lm_eval(url, calls, concurrency, *, cached):
    from lm_eval.api.instance import Instance
    from lm_eval.api.model import CachingLM
    from lm_eval.models.api_models import JsonChatStr
    from lm_eval.models.openai_completions import LocalChatCompletion

    model = LocalChatCompletion(base_url=f"{url}/chat/completions", model="model", num_concurrent=concurrency)
    requests = [
        Instance(
            "generate_until", {}, (JsonChatStr(json.dumps(messages(prompt))), {"until": ["\n\n"]}), number
        )
        for number, prompt in enumerate(prompts(calls))
    ]
    assert all((CachingLM(model, "eval.db") if cached else model).generate_until(requests))


def openai_sdk(url, calls, concurrency, *, api):
    import openai

    client = openai.AsyncOpenAI(base_url=url, api_key="none")

    async def chat(prompt):
        events = await client.chat.completions.create(model="model", messages=messages(prompt), stream=True)
        return "".join([event.choices[0].delta.content or "" async for event in events if event.choices])

    async def responses(prompt):
        events = await client.responses.create(model="model", input=prompt, stream=True)
        return "".join([event.delta async for event in events if event.type == "response.output_text.delta"])

    asyncio.run(pool(calls, concurrency, chat if api == "chat" else responses))


def anthropic_sdk(url, calls, concurrency):
    import anthropic

    client = anthropic.AsyncAnthropic(base_url=url, api_key="none")

    async def ask(prompt):
        events = await client.messages.create(
            model="model", max_tokens=4000, messages=messages(prompt), stream=True
        )
        return "".join([event.delta.text async for event in events if event.type == "content_block_delta"])

    asyncio.run(pool(calls, concurrency, ask))


def gemini_sdk(url, calls, concurrency):
    from google import genai

    client = genai.Client(api_key="none", http_options={"base_url": url, "api_version": "v1beta"})

    async def ask(prompt):
        events = await client.aio.models.generate_content_stream(model="model", contents=prompt)
        return "".join([event.text or "" async for event in events])

    asyncio.run(pool(calls, concurrency, ask))


CLIENTS = {
    "floor": floor,
    "lm-deluge": partial(deluge, cached=False),
    "lm-deluge with its cache": partial(deluge, cached=True),
    "lm-eval": partial(lm_eval, cached=False),
    "lm-eval with its cache": partial(lm_eval, cached=True),
    "chat": partial(openai_sdk, api="chat"),
    "responses": partial(openai_sdk, api="responses"),
    "messages": anthropic_sdk,
    "gemini": gemini_sdk,
}

if __name__ == "__main__":
    CLIENTS[sys.argv[1]](sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
