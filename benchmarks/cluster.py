"""Ray: the driver's CPU for each call, and the local model's rate with one worker and with two."""

import os
import time

import harness
from benchmarks.measure import show
from benchmarks.sweeps import sweep
from tests.offline import is_offline
from tests.servers.chat import ChatServer

CALLS = 40_000
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def driver_cpu() -> None:
    def cpu_s(calls: int) -> float:
        with sweep(server.url, calls, "concurrency = 1024") as folder:
            before = time.process_time()
            assert harness.run(folder / "spec.toml", ray="auto", progress=False).finished
            return time.process_time() - before

    with ChatServer(record=False) as server:
        cpu_s(1)
        show("Ray: the driver's CPU per call", (cpu_s(CALLS) - cpu_s(1)) / CALLS * 1e6, "us", most=100)


def local_rate(workers: int) -> None:
    def seconds(questions: int) -> float:
        spec = f'[[questions]]\nbank = "nhanes"\nsample = {questions}\n[[models]]\nid = "local/{MODEL}"\n'
        with sweep("", 0) as folder:
            (folder / "spec.toml").write_text(spec, encoding="utf-8")
            result = harness.run(folder / "spec.toml", ray="auto", progress=False)
        assert result.finished, result.progress.problems
        return result.progress.elapsed_s

    show(f"Ray: 360M model, {workers} single-thread worker(s), loading included", 96 / seconds(96), "a s")


def main() -> None:
    if not is_offline():
        print("Ray: not measured. `make bench` cuts off the network, which Ray would probe.")
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    for workers in (1, 2):
        with ray.init("local", num_cpus=workers, include_dashboard=False, logging_level="ERROR"):
            local_rate(workers)
            if workers == 2:
                driver_cpu()


if __name__ == "__main__":
    main()
