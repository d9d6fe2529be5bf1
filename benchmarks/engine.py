"""The `run` command beside a bare aiohttp loop and the fastest peers: CPU, calls in flight, start-up."""

import os
from functools import partial
from statistics import median

from benchmarks.measure import show
from benchmarks.sweeps import PROSE, cpu_per_call_us, run_client, run_once
from tests.offline import is_offline
from tests.servers.chat import ChatServer

CALLS = 50_000
PEER_CALLS = 10_000
CONCURRENCY = 256
ROUNDS = 3
PEERS = {"lm-deluge": 2, "lm-eval": 2, "lm-deluge with its cache": 5, "lm-eval with its cache": 5}


def cpu() -> None:
    with ChatServer(record=False) as server:
        ours, floor, whole = [], [], []
        for _ in range(ROUNDS):  # in turns, so that both meet the same noise
            bare = [run_client("floor", server.url, calls, CONCURRENCY) for calls in (1, CALLS)]
            short, long = (
                run_once(server.url, calls, f"concurrency = {CONCURRENCY}") for calls in (1, CALLS)
            )
            floor.append((bare[1].cpu_s - bare[0].cpu_s) / CALLS * 1e6)
            ours.append((long.cpu_s - short.cpu_s) / CALLS * 1e6)
            whole.append(long.cpu_s / bare[1].cpu_s)
        show("Bare aiohttp and uvloop loop, CPU per request", median(floor), "us")
        show("harness run, CPU per request", median(ours), "us")
        show("  against the bare loop (goal 1.3)", median(ours) / median(floor), "x", most=1.75)
        show(f"  the whole command at {CALLS:,} requests, start-up included", median(whole), "x", most=2.5)
        show("  requests a second, start-up included", CALLS / long.wall_s)
        peers(server, median(ours))
    with ChatServer(record=False, text=PROSE) as server:
        prose = cpu_per_call_us(
            partial(run_once, server.url, provider=f"concurrency = {CONCURRENCY}"), 1, PEER_CALLS
        )
        show(f"harness run, replies of {len(PROSE)} characters of prose, CPU per request", prose, "us")


def peers(server: ChatServer, ours_us: float) -> None:
    python = os.environ.get("HARNESS_PEERS")
    if not python or not is_offline():
        print("Peers: not measured. `make bench` installs them and cuts off the network.")
        return
    os.environ.update(TELEMETRY_ENABLED="false", HF_HUB_OFFLINE="1")
    for name, target in PEERS.items():
        client = partial(run_client, name, server.url, concurrency=CONCURRENCY, python=python)
        theirs = cpu_per_call_us(client, CONCURRENCY, PEER_CALLS)
        show(f"{name}: {theirs:.0f} us per request, against ours", theirs / ours_us, "x", least=target)


def in_flight() -> None:
    for name, target in (("Bare loop", None), ("harness run", 85)):
        with ChatServer(latency=1, record=False) as server:
            if target:
                run_once(server.url, 10_000, "concurrency = 2000")
            else:
                run_client("floor", server.url, 10_000, 2000)
            counts = server.counts()
        share = 100 * 5 / (counts["last"] - counts["first"])
        show(f"{name}: 10,000 one-second calls, share of the ideal rate", share, "%", least=target)
    show("  most calls in flight at once", counts["most_open"], least=2000)


def first_request() -> None:
    waits = []
    for _ in range(7):
        with ChatServer(record=False) as server:
            started = run_once(server.url, 400).started
            waits.append(server.counts()["first"] - started)
    show("First request after start, 400 questions", median(waits), "s", most=0.7)


def main() -> None:
    cpu()
    in_flight()
    first_request()


if __name__ == "__main__":
    main()
