"""What the live views cost while a program fires 1.5 million events a second."""

import os
import re
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ..bench import CLI, Bench, Figures
from ..figure import Figure, Target, lost
from ..process import Process, Word
from ..workload import Workload

REQUESTS_A_SECOND = 500_000  # each a span around an instant, so three events
SECONDS = 6
WARM_UP_S = 2
WORDS = ("-c", "request")


@dataclass(frozen=True)
class Cost:
    percent: float  # of a core
    growth_mib: float  # of its peak, after the warm-up


def _cost(bench: Bench, workload: Workload, view: Process, each_second: Callable[[], object]) -> Cost:
    def load(seconds: int) -> None:
        count = bench.count(REQUESTS_A_SECOND * seconds)
        workload.begin("paced-request", count, parameter=REQUESTS_A_SECOND)
        for _ in range(count // REQUESTS_A_SECOND):
            time.sleep(1)
            each_second()
        workload.result()

    view.await_until(lambda: "traceprobe: recording" in view.errors(), "began to record")
    load(WARM_UP_S)
    view.note_peak()
    peak_mib, cpu_s, began = view.peak_mib, view.cpu_now_s(), time.monotonic()
    load(SECONDS)
    percent = 100 * (view.cpu_now_s() - cpu_s) / (time.monotonic() - began)
    view.note_peak()
    return Cost(percent, view.peak_mib - peak_mib)


def _figures(what: str, cost: Cost, most_percent: int, dropped: int) -> Figures:
    yield Figure(f"{what}, of a core", "%", cost.percent, target=Target("value", at_most=most_percent))
    title = f"Growth of its memory in {SECONDS} s"
    yield Figure(title, "MiB", cost.growth_mib, target=Target("value", at_most=4))
    yield lost("Events", dropped)


@contextmanager
def _terminal(shown: bytearray) -> Iterator[int]:
    """A terminal whose screen is read as fast as it is written, into `shown`."""
    screen, terminal = os.openpty()

    def watch() -> None:
        with suppress(OSError):
            while piece := os.read(screen, 1 << 16):
                shown.extend(piece)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield terminal
    finally:
        os.close(terminal)
        watcher.join()
        os.close(screen)


def _lost(view: Process, pattern: str, text: str) -> int:
    counts = re.findall(pattern, text)
    if not counts:
        raise view.failure("printed no totals")
    return int(counts[-1].replace(",", ""))


def top(bench: Bench) -> Figures:
    """`top` on a terminal, at 1.5 million events a second"""
    shown, environment = bytearray(), os.environ | {"TERM": "xterm"}
    with Workload(bench.loops("buffered")) as workload, _terminal(shown) as terminal:
        argv: tuple[Word, ...] = (CLI, "top", *WORDS, "-p", workload.pid)
        with Process(*argv, stdin=terminal, stdout=terminal, env=environment) as view:
            cost = _cost(bench, workload, view, lambda: None)
            view.finish(signal.SIGINT)
    dropped = _lost(view, r"in all: [\d,]+ events, ([\d,]+) lost", shown.decode(errors="replace"))
    yield from _figures("`top`", cost, 10, dropped)


def _scrape(view: Process) -> None:
    address = re.search(r"http://([\d.]+):(\d+)", view.errors())
    if not address:
        raise view.failure("named no address")
    with socket.create_connection((address[1], int(address[2]))) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        if b"traceprobe_span_duration_seconds_count" not in connection.makefile("rb").read():
            raise view.failure("served no histogram")


def metrics(bench: Bench) -> Figures:
    """`--metrics`, scraped each second, at 1.5 million events a second"""
    with Workload(bench.loops("buffered")) as workload:
        with Process(CLI, "record", "--metrics", 0, *WORDS, "-p", workload.pid) as view:
            cost = _cost(bench, workload, view, lambda: _scrape(view))
            said = view.finish(signal.SIGINT).errors()
    yield from _figures("`record --metrics`", cost, 5, _lost(view, r"events, (\d+) lost", said))


ALL: list[Callable[[Bench], Figures]] = [top, metrics]
