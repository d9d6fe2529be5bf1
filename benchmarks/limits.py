"""How much of a vendor's limit a run uses, and how often it is throttled, with default concurrency."""

import sys

from benchmarks.measure import show
from benchmarks.sweeps import run_once
from tests.servers.chat import ChatServer

SECONDS = 30
REQUESTS = {"rpm": 6000}
TOKENS = {"tpm": 3_000_000, "output_tokens": 350, "vary_tokens": True}  # also about 100 calls a second
CASES = {  # the server's behaviour, the spec's settings, the least share of the limit, the most 429s
    "6,000 a minute, told": (REQUESTS | {"announce": False}, "rpm = 6000", 95, 1),
    "6,000 a minute, learned from headers": (REQUESTS, "", 95, 1),
    "6,000 a minute, no headers": (REQUESTS | {"announce": False}, "", 85, 5),
    "6,000 a minute in a sliding second, no headers": (
        REQUESTS | {"announce": False, "window": True},
        "",
        85,
        5,
    ),
    "6,000 a minute, no headers or Retry-After": (
        REQUESTS | {"announce": False, "retry_after": None},
        "",
        85,
        5,
    ),
    "6,000 a minute, no headers, instant replies": (REQUESTS | {"announce": False, "latency": 0}, "", 85, 5),
    "6,000 a minute, no headers, uneven replies": (REQUESTS | {"announce": False, "sigma": 0.5}, "", 85, 5),
    "6,000 a minute, no headers, and 1% refused by chance": (
        REQUESTS | {"announce": False, "chances": {"throttle": 0.01}},
        "",
        None,
        None,
    ),
    "Token limit, learned from headers": (TOKENS, "", 85, 5),
    "Token limit, no headers": (TOKENS | {"announce": False}, "", 85, 5),
}


def main(latency: float = 0.5) -> None:
    for name, (behaviour, settings, least, most) in CASES.items():
        behaviour = {"latency": latency} | behaviour
        with ChatServer(record=False, **behaviour) as server:
            run_once(server.url, SECONDS * 100, settings)
            counts = server.counts()
        minutes = (counts["last"] - behaviour["latency"] - counts["first"]) / 60
        used = counts["ok"] / behaviour["rpm"] if "rpm" in behaviour else counts["tokens"] / behaviour["tpm"]
        show(f"{name}: share of the limit", 100 * used / minutes, "%", least=least)
        show("  calls throttled", 100 * counts["throttle"] / counts["requests"], "%", most=most)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
