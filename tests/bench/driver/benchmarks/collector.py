"""What the collector keeps up with, and what it needs for that."""

import os
import resource
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from .. import peers
from ..bench import CLI, Bench, Figures, require
from ..figure import Figure, Target, lost
from ..process import Process, Word, run
from ..recorder import Recorder, traced


@dataclass(frozen=True)
class Load:
    lost: int
    rate: float  # of the workload, in millions of events a second
    cpu_rate: float  # in millions of events for a second of the collector's CPU time
    memory_mib: float  # at its peak, without the rings
    event_bytes: float


def load(
    bench: Bench, lane: str, output: str, count: int, rate: int = 0, engine: str = "bpf"
) -> Load:
    os.sync()  # or the disk may still be discarding the gigabytes of the round before
    with traced(bench, lane, "event", output, engine=engine) as (workload, recorder):
        rings_mib = recorder.rings_mib()
        fired = workload.run("paced-event" if rate else "event", count, parameter=rate)
        recorder.stop(count)
        return Load(
            lost=recorder.lost,
            rate=1e3 * count / fired["wall_ns"],
            cpu_rate=recorder.events / recorder.cpu_s / 1e6,
            memory_mib=recorder.peak_mib - rings_mib,
            event_bytes=recorder.output.stat().st_size / recorder.events,
        )


def _loss(what: str, loads: list[Load]) -> Figure:
    rate = median(each.rate for each in loads)
    return lost(f"{what}, at {rate:.1f} million a second", max(each.lost for each in loads))


def _fprintf_rate(bench: Bench) -> float:
    count, path = bench.count(2_000_000), bench.scratch / "fprintf.json"
    cpu_s = run(bench.program("fprintf_json.c", "fprintf-json"), path, count).cpu_s
    path.unlink()
    return count / cpu_s / 1e6


def _json_rate(bench: Bench, loads: list[Load]) -> Figure:
    ours = median(each.cpu_rate for each in loads)
    plain = median(_fprintf_rate(bench) for _ in loads)
    title = "Events to JSON, a second of the collector's CPU"
    return Figure(title, "million", ours, "`fprintf` alone", plain, Target("value", at_least=5))


def direct_json(bench: Bench) -> Figures:
    """The direct lane at full rate, to JSON"""
    count = bench.count(10_000_000)
    loads = [load(bench, "direct", "trace.json", count) for _ in bench.rounds(3)]
    short = [load(bench, "direct", "trace.json", count // 10) for _ in loads]
    yield _loss(f"{count / 1e6:g} million events", loads)
    yield _json_rate(bench, loads)
    long_mib, short_mib = (median(each.memory_mib for each in some) for some in (loads, short))
    title = "Collector's memory beyond its rings"
    yield Figure(title, "MiB", long_mib, target=Target("value", at_most=32))
    yield Figure(
        title, "MiB", long_mib, "a tenth of the events", short_mib, Target("excess", at_most=2)
    )


def buffered_json(bench: Bench) -> Figures:
    """The buffered lane at full rate, to JSON"""
    count = bench.count(20_000_000)
    loads = [load(bench, "buffered", "trace.json", count) for _ in bench.rounds(3)]
    yield _loss(f"{count / 1e6:g} million events", loads)
    yield _json_rate(bench, loads)
    memory_mib, target = median(each.memory_mib for each in loads), Target("value", at_most=32)
    yield Figure("Collector's memory beyond its rings", "MiB", memory_mib, target=target)


def buffered_tpr(bench: Bench) -> Figures:
    """The buffered lane, to a capture file"""
    count = bench.count(50_000_000)
    loads = [load(bench, "buffered", "trace.tpr", count, 20_000_000) for _ in bench.rounds(3)]
    yield _loss(f"{count / 1e6:g} million events", loads)
    rate, target = median(each.rate for each in loads), Target("ratio", at_least=0.98)
    yield Figure("Events a second that were reached", "million", rate, "asked for", 20, target)
    size = median(each.event_bytes for each in loads)
    yield Figure(
        "An event of two 64-bit integers", "bytes", size, target=Target("value", at_most=24)
    )


def time_to_main_ms(*argv: Word, **options: Any) -> float:
    with Process(*argv, **options) as tracer:
        while not (line := tracer.read_line()).startswith("main "):
            pass
        tracer.finish()
    return (int(line.split()[1]) - tracer.began_ns) / 1e6


def startup(bench: Bench) -> Figures:
    """Starting a command"""
    program, output = bench.loops("direct"), bench.scratch / "trace.json"
    sides = {
        "ours": partial(time_to_main_ms, CLI, "record", "-c", "event", "-o", output, "--", program)
    }
    with bench.optional():
        require("bpftrace")
        script = peers.bpftrace_script(program)
        sides["bpftrace"] = partial(time_to_main_ms, "bpftrace", "-e", script, "-c", program)
    ms = bench.medians(7, sides)
    title, target = "From `record` to the command's `main`", Target("advantage", at_least=4)
    yield Figure(title, "ms", ms["ours"], "bpftrace", ms.get("bpftrace"), target)


def _few_descriptors() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def _session_ms(program: Path, sites: int) -> float:
    with Process(program) as target:
        target.read_line()
        began = time.monotonic()
        output = program.with_name("trace.json")
        with Recorder(target.pid, "event", output, preexec_fn=_few_descriptors) as recorder:
            attach_s = time.monotonic() - began
            target.send("")
            target.read_line()
            began = time.monotonic()
            recorder.stop(sites)
        return 1e3 * (attach_s + time.monotonic() - began)


def attach(bench: Bench) -> Figures:
    """Attaching and detaching, with 1,024 file descriptors"""
    programs = dict(zip((1, 2000), bench.sites("direct", 2000)))
    ms = bench.medians(7, {str(n): partial(_session_ms, path, n) for n, path in programs.items()})
    title, target = "A whole session on 2,000 sites", Target("ratio", at_most=3)
    yield Figure(title, "ms", ms["2000"], "on one site", ms["1"], target)
