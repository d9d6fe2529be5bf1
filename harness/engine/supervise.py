"""Runs a sweep on a thread of its own, so that neither a notebook's event loop nor a stuck terminal can hold it up."""

import gc
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from harness.engine.sweep import Sweep
from harness.progress import Progress

_LOOK_EVERY_S = 0.25
_YOUNG_OBJECTS = (
    50_000  # each open call holds many objects, which the default of 700 would scan again and again
)


def supervise(
    sweep: Sweep, observe: Callable[[Progress], None], cancelled: threading.Event | None = None
) -> None:
    """Block until the sweep ends, showing `observe` its progress. Setting `cancelled` acts as a first Ctrl-C."""
    with _signals(sweep), _lazy_collector(), ThreadPoolExecutor(1, "harness") as executor:
        running = executor.submit(sweep.run)
        try:
            while not wait([running], _LOOK_EVERY_S).done:
                if cancelled and cancelled.is_set():
                    cancelled = None
                    sweep.interrupt()
                observe(sweep.progress)
        except BaseException:
            sweep.interrupt()
            raise
        running.result()


@contextmanager
def _signals(sweep: Sweep) -> Iterator[None]:
    handlers = {
        "SIGINT": lambda *_: sweep.interrupt(),
        "SIGTERM": lambda *_: sweep.interrupt(),
        "SIGBREAK": lambda *_: sweep.interrupt(),
        "SIGHUP": lambda *_: None,  # a dropped connection must not end the night's work
    }
    on_main_thread = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, handler)
        for name, handler in handlers.items()
        if on_main_thread and (number := getattr(signal, name, None))
    }
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def _lazy_collector() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_YOUNG_OBJECTS, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
