"""The agent engine: what a patched site costs, and what an idle agent does."""

import os
import re
import time
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from .. import peers
from ..bench import CLI, LANES, Bench, Figures, require
from ..figure import Figure, Target, lost
from ..recorder import Recorder, traced, with_agent
from ..workload import Workload
from .collector import load, time_to_main_ms
from .control import flight_figures
from .probes import BUSY_RATE, THREADS


def _traced(
    bench: Bench, lane: str, categories: str
) -> AbstractContextManager[tuple[Workload, Recorder]]:
    return traced(bench, lane, categories, engine="agent")


def _lttng(bench: Bench) -> peers.Lttng | None:
    lttng = None
    with bench.optional():
        lttng = peers.Lttng(bench)
        lttng.start()
    return lttng


def agent_disabled(bench: Bench) -> Figures:
    """With the agent, a direct site that is off while another category is on"""
    count = bench.count(50_000_000)
    idle = bench.stack.enter_context(Workload(bench.loops("direct")))
    with _traced(bench, "direct", "event") as (recorded, _):
        # This session leaves the site as one that has been on before.
        used = bench.stack.enter_context(Workload(bench.loops("direct"), env=with_agent()))
        with Recorder(used.pid, "other", bench.scratch / "used.tpr", "--engine=agent") as recorder:
            recorder.stop(0)
        sides = {
            "empty": idle.timer("empty", count),
            "Never on": recorded.timer("other", count),
            "On before": used.timer("other", count),
        }
        ns = bench.medians(15, sides)
    for case in list(sides)[1:]:
        yield Figure(case, "ns", ns[case], "empty loop", ns["empty"], Target("excess", at_most=0.3))


def agent_event(bench: Bench) -> Figures:
    """With the agent, a direct event of two integers"""
    count, lttng = bench.count(300_000), _lttng(bench)
    sessions = {lane: bench.stack.enter_context(_traced(bench, lane, "event")) for lane in LANES}
    workloads = {lane: workload for lane, (workload, _) in sessions.items()}
    workloads |= {"lttng": lttng.workload} if lttng else {}
    sides = {
        f"{name} {n}": workload.timer("event", count, n)
        for n in THREADS
        for name, workload in workloads.items()
    }
    ns = bench.medians(21, sides)
    for _, recorder in sessions.values():
        recorder.stop_whole()
    if lttng:
        lttng.stop_whole()
    for n, threads in THREADS.items():
        for peer, side, target in (
            ("a buffered event", "buffered", Target("ratio", at_most=1.25)),
            ("LTTng-UST", "lttng", Target("advantage", at_least=4)),
        ):
            ours, theirs = ns[f"direct {n}"], ns.get(f"{side} {n}")
            yield Figure(threads.capitalize(), "ns", ours, peer, theirs, target)


def agent_string(bench: Bench) -> Figures:
    """With the agent, a direct event of an integer and a 12-byte string from the heap"""
    count, lttng = bench.count(300_000), _lttng(bench)
    with _traced(bench, "direct", "text") as (workload, recorder):
        sides = {f"ours {n}": workload.timer("text", count, n) for n in THREADS}
        if lttng:
            sides |= {f"lttng {n}": lttng.workload.timer("text", count, n) for n in THREADS}
        ns = bench.medians(11, sides)
        recorder.stop_whole()
    if lttng:
        lttng.stop_whole()
    for n, threads in THREADS.items():
        ours, theirs, target = ns[f"ours {n}"], ns.get(f"lttng {n}"), Target("advantage", 3)
        yield Figure(threads.capitalize(), "ns", ours, "LTTng-UST", theirs, target)


def agent_scope(bench: Bench) -> Figures:
    """With the agent, a direct scope"""
    count = bench.count(300_000)
    with _traced(bench, "direct", "scope") as (workload, recorder):
        sides = {"ours": workload.timer("scope", count)}
        with bench.optional():
            sides["Tracy zone"] = peers.tracy(bench).timer("scope", count)
        with bench.optional():
            sides["XRay span"] = peers.xray(bench).timer("scope", count // 10)
        ns = bench.medians(21, sides)
        recorder.stop_whole()
    for peer, times in (("Tracy zone", 2), ("XRay span", 10)):
        target = Target("advantage", at_least=times)
        yield Figure("`TP_SCOPE`, both ends", "ns", ns["ours"], peer, ns.get(peer), target)


def agent_slowdown(bench: Bench) -> Figures:
    """With the agent, a program that computes and fires 1.5 million direct events a second"""
    count, trial_steps = bench.count(100_000), 500
    idle = bench.stack.enter_context(Workload(bench.loops("direct")))
    trial = bench.medians(5, {"ns": idle.timer("work", count // 5, parameter=trial_steps)})
    steps = round(trial_steps * 1e9 / BUSY_RATE / trial["ns"])
    with _traced(bench, "direct", "work") as (workload, recorder):
        workloads = {"untraced": idle, "ours": workload}
        sides = {name: w.timer("work", count, 1, "wall", steps) for name, w in workloads.items()}
        ns = bench.medians(21, sides)
        recorder.stop_whole()
    percent = 100 * (ns["ours"] / ns["untraced"] - 1)
    yield Figure("Slower than untraced by", "%", percent, target=Target("value", at_most=3))


def agent_flight(bench: Bench) -> Figures:
    """With the agent, a 64 MiB flight recorder at 1.5 million direct events a second"""
    yield from flight_figures(bench, "direct", 3, 1, "agent")


def agent_tpr(bench: Bench) -> Figures:
    """With the agent, 20 million direct events a second to a capture file"""
    count = bench.count(50_000_000)
    loads = [load(bench, "direct", "t.tpr", count, 20_000_000, "agent") for _ in bench.rounds(3)]
    yield lost(f"{count / 1e6:g} million events", max(each.lost for each in loads))
    rate, target = median(each.rate for each in loads), Target("ratio", at_least=0.98)
    yield Figure("Events a second that were reached", "million", rate, "asked for", 20, target)


def agent_pauses(bench: Bench) -> Figures:
    """With the agent, the slowest event of half a million"""
    count, lttng = bench.count(500_000), _lttng(bench)
    sessions = {lane: bench.stack.enter_context(_traced(bench, lane, "timed")) for lane in LANES}
    workloads = {lane: workload for lane, (workload, _) in sessions.items()}
    workloads |= {"lttng": lttng.workload} if lttng else {}

    def worst_us(workload: Workload) -> float:
        time.sleep(0.05)  # for the tracer before it to finish writing
        return workload.run("timed", count)["max_ns"] / 1e3

    us = bench.medians(21, {name: partial(worst_us, each) for name, each in workloads.items()})
    for _, recorder in sessions.values():
        recorder.stop_whole()
    if lttng:
        lttng.stop_whole()
    for lane in LANES:
        target = Target("ratio", at_most=1)
        yield Figure(f"{lane.title()} lane", "µs", us[lane], "LTTng-UST", us.get("lttng"), target)


def agent_startup(bench: Bench) -> Figures:
    """With the agent, starting a command"""
    program, output = bench.loops("direct"), bench.scratch / "trace.json"
    # With privileges BPF would be loaded too, for the kernel and for stock probes.
    without_bpf = {**os.environ, "TRACEPROBE_AVOID": "bpf"}
    record = (CLI, "record", "-c", "event", "-o", output, "--")
    sides = {"ours": partial(time_to_main_ms, *record, program, env=without_bpf)}
    with bench.optional():
        require("bpftrace")
        script = peers.bpftrace_script(program)
        sides["bpftrace"] = partial(time_to_main_ms, "bpftrace", "-e", script, "-c", program)
    ms = bench.medians(7, sides)
    title, target = "From `record` to the command's `main`", Target("advantage", at_least=4)
    yield Figure(title, "ms", ms["ours"], "bpftrace", ms.get("bpftrace"), target)


def _status_sum(pid: int, field: str) -> int:
    """Over its threads."""
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return sum(int(value) for text in texts for value in re.findall(rf"{field}:\s*(\d+)", text))


def agent_idle(bench: Bench) -> Figures:
    """An agent that no session uses"""
    plain, guest = (
        bench.stack.enter_context(Workload(bench.loops("direct"), env=environment))
        for environment in (None, with_agent())
    )
    time.sleep(0.1)
    before = _status_sum(guest.pid, "ctxt_switches")
    time.sleep(bench.count(20) / 10)
    wakings = _status_sum(guest.pid, "ctxt_switches") - before
    yield Figure("Wake-ups", "", wakings, target=Target("value", at_most=0))
    kib = _status_sum(guest.pid, "VmRSS") - _status_sum(plain.pid, "VmRSS")
    yield Figure("Resident memory that it adds", "KiB", kib, target=Target("value", at_most=1024))


ALL = [
    agent_disabled,
    agent_event,
    agent_string,
    agent_scope,
    agent_slowdown,
    agent_flight,
    agent_tpr,
    agent_pauses,
    agent_startup,
    agent_idle,
]
