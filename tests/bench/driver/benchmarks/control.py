"""Sessions that stay: changes on the fly, the flight recorder and listeners."""

import os
import time
from contextlib import AbstractContextManager
from functools import partial
from statistics import median

from ..bench import BUILD, CLI, LANES, Bench, Figures
from ..figure import Figure, Target, lost
from ..process import Failure, Process, output_of
from ..recorder import Recorder, traced
from ..workload import Workload
from .probes import BUSY_RATE

NAME = f"bench-{os.getpid()}"
WINDOW_MIB = 64
THREADS = {1: "one thread", 2: "two threads"}
LAP_REQUESTS = {"direct": 1_100_000, "buffered": 1_900_000}


def _add() -> str:
    return output_of(CLI, "ctl", NAME, "add", "other").strip()


def _remove(token: str) -> None:
    output_of(CLI, "ctl", NAME, "remove", token)


def ctl_add(bench: Bench) -> Figures:
    """Turning a category on"""
    for lane in LANES:
        with traced(bench, lane, "event", "trace.tpr", "--name", NAME) as (workload, recorder):
            ms = []
            for _ in bench.rounds(15):
                began = time.monotonic()
                token = _add()
                ms.append(1e3 * (time.monotonic() - began))
                workload.run("other", 1)
                _remove(token)
            recorder.stop(len(ms))
        title = f"{lane.title()} lane, `ctl add` until it is in force"
        yield Figure(title, "ms", median(ms), target=Target("value", at_most=50))


def ctl_churn(bench: Bench) -> Figures:
    """Changes to one category while another is at full rate"""
    pairs = bench.count(500)
    for lane in LANES:
        # The buffered lane would fill a disk in this time.
        words = ("--format", "tpr", "--name", NAME)
        with Workload(bench.loops(lane)) as workload:
            with Recorder(workload.pid, "event", os.devnull, *words) as recorder:
                workload.begin("flood", 10_000)
                for _ in range(pairs):
                    _remove(_add())
                workload.send("")
                fired = int(workload.result()["count"])
                recorder.stop(fired)
        title = (
            f"{lane.title()} lane, {2 * pairs:,} changes during {fired / 1e6:,.0f} million events"
        )
        yield lost(title, recorder.lost)


def _flight(
    bench: Bench, lane: str, engine: str
) -> AbstractContextManager[tuple[Workload, Recorder]]:
    words = ("--flight-recorder", f"{WINDOW_MIB}M", "--trigger", "step>1s")
    return traced(bench, lane, "request", "window-{rotation}.tpr", *words, engine=engine)


def _flight_share(workload: Workload, recorder: Recorder, seconds: float, threads: int) -> float:
    """Percent of a core. A request is three hits."""
    rate = BUSY_RATE // 3 // threads
    cpu_s = recorder.cpu_now_s()
    wall_ns = workload.run("paced-request", int(rate * seconds), threads, rate)["wall_ns"]
    # By events and not by time, so that a workload that falls behind does not flatter it.
    return 100 * (recorder.cpu_now_s() - cpu_s) / min(seconds, wall_ns / 1e9)


def flight_figures(
    bench: Bench, lane: str, rounds: int, seconds: float, engine: str = "bpf"
) -> Figures:
    """The rounds go in turn to one thread and to two, which share the rate."""
    with _flight(bench, lane, engine) as (workload, recorder):
        # Once round the window, whose memory the kernel must first find and clear.
        lap = LAP_REQUESTS[lane if engine == "bpf" else "buffered"]
        workload.run("paced-request", bench.count(lap), parameter=BUSY_RATE)
        sides = {
            name: partial(_flight_share, workload, recorder, seconds, threads)
            for threads, name in THREADS.items()
        }
        shares = bench.medians(rounds, sides)
        rings_mib = recorder.rings_mib()
        recorder.stop()
    title, target = f"{lane.title()} lane", Target("value", at_most=5)
    for name, share in shares.items():
        yield Figure(f"{title}, {name}: share of a core", "%", share, target=target)
    memory_mib = recorder.peak_mib - rings_mib - WINDOW_MIB
    total_s = len(sides) * len(bench.rounds(rounds)) * seconds
    title += f", memory beyond the window and the rings after {total_s:g} s"
    yield Figure(title, "MiB", memory_mib, target=Target("value", at_most=32))


def flight(bench: Bench) -> Figures:
    """A 64 MiB flight recorder with a trigger, at 1.5 million events a second"""
    for lane in LANES:
        yield from flight_figures(bench, lane, 3, 1)


def soak(bench: Bench) -> Figures:
    """The flight recorder for ten minutes"""
    yield from flight_figures(bench, "buffered", 30, bench.count(10))


def _listener_rate(bench: Bench) -> float:
    library = BUILD / "user"
    flags = (f"-L{library}", f"-Wl,-rpath,{library}", "-ltraceprobe")
    program, count = bench.program("listener.c", "listener", *flags), bench.count(20_000_000)
    with Workload(bench.loops("buffered")) as workload, Process(program, workload.pid) as agent:
        agent.read_line()
        workload.run("paced-event", count, parameter=20_000_000)
        workload.finish()
        received = int(agent.read_line())
        if received != count:
            raise Failure(f"the listener received {received:,} events of {count:,}")
        return count / agent.finish().cpu_s / 1e6


def listener(bench: Bench) -> Figures:
    """A listener of libtraceprobe"""
    rate = median(_listener_rate(bench) for _ in bench.rounds(3))
    title = "Events delivered, a second of its process's CPU"
    yield Figure(title, "million", rate, target=Target("value", at_least=10))
