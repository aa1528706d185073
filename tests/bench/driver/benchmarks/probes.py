"""What a site costs the program that has it."""

import re
from pathlib import Path
from statistics import median

from .. import peers
from ..bench import LANES, Bench, Figures
from ..figure import Figure, Target
from ..floor import under_empty_probe
from ..process import output_of
from ..recorder import traced
from ..workload import Workload

THREADS = {1: "one thread", 2: "each of two threads"}
BUSY_RATE = 1_500_000


def disabled(bench: Bench) -> Figures:
    """A site that is off"""
    count = bench.count(50_000_000)
    for lane, allowed in (("direct", 0.3), ("buffered", 0.7)):
        idle = bench.stack.enter_context(Workload(bench.loops(lane)))
        with traced(bench, lane, "event") as (recorded, _):
            sides = {
                "empty": idle.timer("empty", count),
                "no session": idle.timer("other", count),
                "another category recorded": recorded.timer("other", count),
            }
            ns = bench.medians(15, sides)
        for case in list(sides)[1:]:
            title, target = f"{lane.title()} lane, {case}", Target("excess", at_most=allowed)
            yield Figure(title, "ns", ns[case], "empty loop", ns["empty"], target)


def direct(bench: Bench) -> Figures:
    """An event of two integers in the direct lane"""
    count = bench.count(200_000)
    with traced(bench, "direct", "event") as (workload, recorder):
        sides = {f"ours {n}": workload.timer("event", count, n) for n in THREADS}
        with bench.optional():
            floor = under_empty_probe(bench, workload, "event")
            sides |= {f"floor {n}": floor.timer("event", count, n) for n in THREADS}
        with bench.optional():
            sides["bpftrace"] = peers.under_bpftrace(bench).timer("event", count // 10)
        ns = bench.medians(9, sides)
        recorder.stop_whole()
    for n, threads in THREADS.items():
        floor_ns, target = ns.get(f"floor {n}"), Target("ratio", at_most=1.3)
        yield Figure(
            threads.capitalize(), "ns", ns[f"ours {n}"], "empty BPF program", floor_ns, target
        )
    target = Target("advantage")
    yield Figure("One thread", "ns", ns["ours 1"], "bpftrace", ns.get("bpftrace"), target)


def buffered(bench: Bench) -> Figures:
    """An event of two integers in the buffered lane"""
    count = bench.count(300_000)
    lttng = None
    with traced(bench, "buffered", "event") as (workload, recorder):
        # Rounds are short and many: a thread that does nothing else outruns a disk.
        sides = {}
        with bench.optional():
            lttng = peers.Lttng(bench)
            lttng.start()
        for n in THREADS:
            sides[f"ours {n}"] = workload.timer("event", count, n)
            sides[f"floor {n}"] = workload.timer("cycles", count, n)
            if lttng:
                sides[f"lttng {n}"] = lttng.workload.timer("event", count, n)
        ns = bench.medians(21, sides)
        recorder.stop_whole()
    if lttng:
        lttng.stop_whole()
    for n, threads in THREADS.items():
        for peer, side, target in (
            ("LTTng-UST", "lttng", Target("advantage", at_least=4)),
            ("cycle-counter read", "floor", Target("ratio", at_most=1.6)),
        ):
            yield Figure(
                threads.capitalize(), "ns", ns[f"ours {n}"], peer, ns.get(f"{side} {n}"), target
            )


def string(bench: Bench) -> Figures:
    """An event of a 12-byte string and an integer in the buffered lane"""
    count = bench.count(300_000)
    lttng = None
    with traced(bench, "buffered", "text") as (workload, recorder):
        sides = {"ours": workload.timer("text", count)}
        with bench.optional():
            lttng = peers.Lttng(bench)
            lttng.start()
            sides["lttng"] = lttng.workload.timer("text", count)
        ns = bench.medians(11, sides)
        recorder.stop_whole()
    if lttng:
        lttng.stop_whole()
    yield Figure("One thread", "ns", ns["ours"], "LTTng-UST", ns.get("lttng"))


def scope(bench: Bench) -> Figures:
    """A scope in the buffered lane"""
    count = bench.count(300_000)
    with traced(bench, "buffered", "scope") as (workload, recorder):
        sides = {"ours": workload.timer("scope", count)}
        with bench.optional():
            sides["tracy"] = peers.tracy(bench).timer("scope", count)
        ns = bench.medians(21, sides)
        recorder.stop_whole()
    target = Target("advantage", at_least=1.5)
    yield Figure("`TP_SCOPE`, both ends", "ns", ns["ours"], "Tracy zone", ns.get("tracy"), target)


def _pauses_of(bench: Bench, workload: Workload) -> dict[str, float]:
    results = [workload.run("timed", bench.count(500_000)) for _ in bench.rounds(5)]
    return {key: median(result[key] for result in results) for key in results[0]}


def pauses(bench: Bench) -> Figures:
    """The slowest events of half a million"""
    idle = _pauses_of(bench, bench.stack.enter_context(Workload(bench.loops("buffered"))))
    lttng_ns: dict[str, float] = {}
    with bench.optional():
        lttng = peers.Lttng(bench)
        lttng.start()
        lttng_ns = _pauses_of(bench, lttng.workload)
        lttng.stop_whole()
    for lane in LANES:
        with traced(bench, lane, "timed") as (workload, recorder):
            ns = _pauses_of(bench, workload)
            recorder.stop_whole()
        title = f"{lane.title()} lane"
        yield Figure(f"{title}, p99.9", "ns", ns["p999_ns"], "LTTng-UST", lttng_ns.get("p999_ns"))
        worst_us = ns["max_ns"] / 1e3
        yield Figure(f"{title}, worst", "µs", worst_us, "untraced", idle["max_ns"] / 1e3)
        if lttng_ns:
            yield Figure(f"{title}, worst", "µs", worst_us, "LTTng-UST", lttng_ns["max_ns"] / 1e3)


def slowdown(bench: Bench) -> Figures:
    """A program that computes, and fires 1.5 million events a second"""
    count = bench.count(100_000)
    idle = bench.stack.enter_context(Workload(bench.loops("buffered")))
    trial_steps = 500
    trial = bench.medians(5, {"ns": idle.timer("work", count // 5, parameter=trial_steps)})
    steps = round(trial_steps * 1e9 / BUSY_RATE / trial["ns"])
    workloads = {"untraced": idle}
    sessions = {lane: bench.stack.enter_context(traced(bench, lane, "work")) for lane in LANES}
    workloads |= {f"{lane.title()} lane": workload for lane, (workload, _) in sessions.items()}
    lttng = None
    with bench.optional():
        lttng = peers.Lttng(bench)
        lttng.start()
        workloads["LTTng-UST"] = lttng.workload
    sides = {name: w.timer("work", count, 1, "wall", steps) for name, w in workloads.items()}
    ns = bench.medians(21, sides)
    for _, recorder in sessions.values():
        recorder.stop_whole()
    if lttng:
        lttng.stop_whole()
    for name in list(sides)[1:]:
        target = Target("value", at_most=3 if name == "Buffered lane" else None)
        yield Figure(
            f"{name}, slower than untraced by",
            "%",
            100 * (ns[name] / ns["untraced"] - 1),
            target=target,
        )


def _code_bytes(program: Path) -> int:
    sections = re.findall(r"^\.text\S* +(\d+)", output_of("size", "-A", program), re.M)
    return sum(map(int, sections))


def _site_bytes(bench: Bench, tracer: str, flags: list[str]) -> float:
    steps = 200
    one, many = map(_code_bytes, bench.sites(tracer, steps, "-fno-align-functions", *flags))
    return (many - one) / (steps - 1)


def code_size(bench: Bench) -> Figures:
    """Code for each site of two integers"""
    lttng = None
    with bench.optional():
        peers.require_lttng()
        lttng = _site_bytes(bench, "lttng", peers.LTTNG_FLAGS)
    for lane, flags in LANES.items():
        yield Figure(
            f"{lane.title()} lane", "bytes", _site_bytes(bench, lane, flags), "LTTng-UST", lttng
        )
