"""Joins a Ray cluster, or starts one, and checks that every node can do the work."""

import contextlib
import logging
import os
import socket
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from harness import __version__
from harness.engine.caller import Fleet
from harness.errors import InputError
from harness.study import Arm

_REACH_S = 5
_ROLL_CALL_S = 60


@contextlib.contextmanager
def cluster(address: str, arms: Sequence[Arm]) -> Iterator[Fleet]:
    """`address` is "local", "auto" or the head's host:port. A connection that the caller has open is used as it is."""
    if find_spec("ray") is None:
        raise InputError('--ray needs the `ray` extra. In the checkout, run: pip install ".[ray]"')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    from harness.engine.ray import RayFleet

    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            _connect(address)
            stack.callback(ray.shutdown)
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU", 0) >= 1]
        if not nodes:
            raise InputError(
                f"The Ray cluster at {address} has no node with a CPU. Start one, and run again."
            )
        _check_versions(nodes)
        yield RayFleet(arms, {node["NodeID"]: int(node["Resources"]["CPU"]) for node in nodes})


def _connect(address: str) -> None:
    import ray

    if address not in ("local", "auto"):
        host, _, port = address.rpartition(":")
        if not port.isdigit() or not host or "/" in host:
            raise InputError(f"--ray {address}: give local, auto, or the head node as host:port.")
        try:  # Ray itself would keep trying for many minutes
            socket.create_connection((host.strip("[]"), int(port)), _REACH_S).close()
        except (OSError, OverflowError) as error:
            raise InputError(
                f"No Ray cluster answers at {address}: {error}. Check it with `ray status`."
            ) from None
    own: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
    except (RuntimeError, OSError, ValueError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {str(error).strip()}\n"
            "Run on one of its nodes, with the same versions of Ray and Python."
        ) from None


def _check_versions(nodes: list[dict[str, Any]]) -> None:
    import ray
    from ray.exceptions import RayError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def installed() -> str | None:  # nested, so that it travels whole to a node that lacks this package
        try:
            import harness
        except ImportError:
            return None
        return getattr(harness, "__version__", None)

    ask = ray.remote(installed)
    places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes]
    try:
        asked = [ask.options(num_cpus=0, scheduling_strategy=place).remote() for place in places]
        versions = ray.get(asked, timeout=_ROLL_CALL_S)
    except RayError as error:
        raise InputError(f"A node of the Ray cluster cannot run a task: {error}") from None
    for node, version in zip(nodes, versions, strict=True):
        if version != __version__:
            has = f"elicit-harness {version}" if version else "no elicit-harness"
            raise InputError(
                f"The Ray node {node['NodeManagerAddress']} has {has}, and this is {__version__}. "
                "Install the same version on every node."
            )
